# One operator of a vendor's own: where two frames differ by more than a threshold.
# docs/op-packages.md goes through it.
version: 1
domain: com.example.vision
nnapi_tensor_types: {0: u8}
operators:
  - name: Motion
    nnapi_code: 1
    inputs:
      - {name: before, type: u8, shape: [...]}
      - {name: after, type: u8, shape: [...]}
    parameters:
      - {name: threshold, default: 0}
    outputs:
      - {name: motion, type: u8, shape: [...]}
    kernel: motion.s
