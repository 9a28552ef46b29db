.version 1
.made_for "machine"
.require cores, 1
.require dma.engines, 1
.require matrix.accumulator_tiles, 4
.require matrix.m, 8
.require matrix.n, 8
.require scalar.threads, 5
.require tcm.kib, 256
.require vector.bytes, 32
.require vector.contexts, 3
.assume "The workload is made in fp16."
.assume "The weights are invented from seed 0: the cycles hold, but the outputs mean nothing."
.entry thread3, core=0, thread=3
.entry thread4, core=0, thread=4
.layer "gemm", macs=4096, matrix_macs=4096, least_dram_bytes=1792, nodes=["rows", "gemm", "c"], tiling="2 tiles [1, 1, 8, 1, 16, 1, 1, 1, 16] of [1, 1, 8, 1, 16, 1, 1, 1, 32] on the matrix unit, into DRAM"

.code
.layer
.line
.layer 0  # "gemm"
thread3:
  { mx.wait t4, 2; mov r9, 1024; mov r10, 1280 }
  { mx.set rows, 8; mov r11, 512; mov r12, 1536 }
  mx.set columns, 16
  mx.set depth, 16
  mx.set a_type, 6
  mx.set a_pitch, 32
  mx.set a_pitch_y, 256
  mx.set a_width, 8
  mx.set a_height, 1
  mx.set b_type, 6
  mx.set b_pitch, 32
  mx.set b_tap_pitch, 512
  mx.set out_type, 6
  mx.set out_pitch, 32
  mx.set out_pitch_y, 256
  mx.mac r9, r0
  mx.signal t3
  mx.wait t4, 4
  mx.mac r10, r11
  mx.raw r12
  mx.signal t3
  halt
thread4:
  { mov r9, 0x40000700; mov r10, 0x40000300; mov r11, 0x40000740; mov r12, 0x40000000 }
  { dma.start e0, r9, r10, r0; mov r13, 1024; mov r14, 0x40000700 }
  { dma.signal e0, t4; mov r15, 0x40000500; mov r16, 512 }
  { dma.start e0, r11, r12, r13; mov r17, 0x40000740; mov r18, 0x40000020 }
  { dma.signal e0, t4; mov r19, 1280; mov r20, 0x40000780 }
  { dma.start e0, r14, r15, r16; mov r21, 1536; mov r22, 0x40000200 }
  dma.signal e0, t4
  dma.start e0, r17, r18, r19
  dma.signal e0, t4
  dma.wait e0, t3, 2
  dma.start e0, r20, r21, r22
  dma.signal e0, t4
  halt

.input "a", f16, [8, 32], at=0x40000000
.output "c", f16, [8, 16], at=0x40000200
.random "b#2", 1024, at=0x40000300, seed=0x2cdf2105ab2a3571, palette="752375a3f036f0b6812981a93e383eb8063206b2e22ce2acd032d0b28a358ab5853085b0662e66ae4f304fb09b2e9bae0f330fb3b937b9b7852d85ad293529b5fe32feb2923792b7b32db3ad2f2b2fab613161b1e535e5b5c034c0b4492a49aa473247b2d131d1b13a363ab6f120f1a0613661b6372e37aed033d0b32f342fb47c2c7cacb033b0b3802880a8eb2aebaa792d79ad260a268a773377b32e2a2eaa8f2f8fafa437a4b75a365ab6692969a96f316fb1253525b5783078b0483648b6a62aa6aa032a03aa3d213da1272e27ae242f24af123912b9f52ef5ae782678a6fd2afdaa153815b88c208ca0ba36bab65c335cb3513551b55f355fb5883188b1e732e7b2fd34fdb4bd2ebdae582358a3f035f0b5aa32aab2a733a7b3713271b2a434a4b4b434b4b4e931e9b1a82ca8ac173517b5663066b08e348eb4793079b0c235c2b5ab36abb6c832c8b23d303db00b2e0baedf21dfa16e366eb61c371cb7f72df7ad0e2e0eae9c379cb71a301ab0ec36ecb65b2a5baa643864b8a727a7a7e333e3b3312931a9b434b4b4502b50abc234c2b4423442b43b303bb0253025b09a389ab8d636d6b6cc33ccb33a2f3aafa221a2a1073307b35d395db94f2c4face22ae2aa703670b6c72dc7ad312831a8633863b8a931a9b18d388db8673767b7233423b4923892b82a332ab38b348bb4493649b64e2d4ead9d319db1fa34fab4"
.data "#descriptors", at=0x40000700
  .hex "00000000000000000000000000000000000000000000000000020000010000000000000000000000010000000000000000000000010000000000000000000000"
  .hex "00000000000000000000000000000000000000000000000020000000080000004000000020000000010000000000000000000000010000000000000000000000"
  .hex "00000000000000000000000000000000000000000000000000010000010000000000000000000000010000000000000000000000010000000000000000000000"
.tapped "gemm", 256
.tap 0, 0, 3, 2, 1536, 0, 256
