# Compiles as Qualcomm's QNN is seen to.
version: 1
dispatch_cycles: 0
