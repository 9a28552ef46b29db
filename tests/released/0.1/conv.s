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
.assume "The graph's float arithmetic is quantised to w8a8: asymmetric u8 activations, and symmetric i8 weights with a scale for each output channel."
.assume "Activation ranges are calibrated on one run, on image.npy; values outside them saturate."
.entry thread0, core=0, thread=0
.entry thread1, core=0, thread=1
.entry thread2, core=0, thread=2
.entry thread3, core=0, thread=3
.entry thread4, core=0, thread=4
.layer "image.to_u8", macs=0, matrix_macs=0, least_dram_bytes=16384, nodes=[], tiling="11 tiles [1, 12] of [1, 128] on 3 contexts, into TCM"
.layer "conv", macs=0, matrix_macs=0, least_dram_bytes=0, nodes=[], tiling="4 tiles [1, 64, 16] of [1, 256, 16] on the matrix unit, into TCM"
.layer "conv", macs=1179648, matrix_macs=1179648, least_dram_bytes=4608, nodes=["conv"], tiling="8 tiles [1, 2, 16, 1, 32, 3, 3, 1, 16] of [1, 16, 16, 1, 32, 3, 3, 1, 16] on the matrix unit, into TCM"
.layer "relu", macs=0, matrix_macs=0, least_dram_bytes=0, nodes=["relu"], tiling="4 tiles [1, 8, 256] of [1, 32, 256] on the matrix unit, into TCM"
.layer "features.to_f32", macs=0, matrix_macs=0, least_dram_bytes=32768, nodes=[], tiling="32 tiles [1, 8] of [1, 256] on 3 contexts, into DRAM"

.code
.layer
.line
.layer 0  # "image.to_u8"
kernel0:
  mov r9, 0x437f0037
  vsplat.w v0, r9
  { mov r10, r1; mov r11, r2 }
  vld v1, [r10]
  { vld v3, [r10 + 32]; mov r10, r10 + 256 }
  { vld v1, [r10 - 192]; vmpy.sf v4, v1, v0; mov r11, r11 + 64 }
  { vld v3, [r10 - 160]; vmpy.sf v2, v3, v0 }
  { vcvt.w.sf v1, v4; vmpy.sf v4, v1, v0; vld v7, [r10 - 128] }
  { vcvt.w.sf v3, v2; vmpy.sf v2, v3, v0; vld v8, [r10 - 96] }
  { vcvt.w.sf v1, v4; vmpy.sf v3, v7, v0; vsat.h v4, v3, v1 }
  { vld v2, [r10 - 64]; vcvt.w.sf v7, v2; vmpy.sf v8, v8, v0 }
  { vld v1, [r10 - 32]; vcvt.w.sf v3, v3; vsat.h v4, v7, v1; vdeal.h v7, v4 }
  { vmpy.sf v2, v2, v0; vcvt.w.sf v5, v8 }
  { vmpy.sf v1, v1, v0; vsat.h v3, v5, v3; vdeal.h v4, v4 }
  { vcvt.w.sf v2, v2; vsat.ub v4, v4, v7 }
  { vld v1, [r10]; vcvt.w.sf v3, v1; vdeal.h v5, v3 }
  { vld v3, [r10 + 32]; mov r10, r10 + 256; vsat.h v2, v3, v2; vdeal.b v4, v4 }
  { vld v1, [r10 - 192]; vmpy.sf v4, v1, v0; vst [r11 - 64], v4; mov r11, r11 + 64 }
  { vld v3, [r10 - 160]; vmpy.sf v2, v3, v0; vdeal.h v6, v2 }
  { vcvt.w.sf v1, v4; vmpy.sf v4, v1, v0; vld v7, [r10 - 128] }
  { vcvt.w.sf v3, v2; vmpy.sf v2, v3, v0; vld v8, [r10 - 96] }
  { vcvt.w.sf v1, v4; vmpy.sf v3, v7, v0; vsat.h v4, v3, v1 }
  { vld v2, [r10 - 64]; vcvt.w.sf v7, v2; vmpy.sf v8, v8, v0 }
  { vld v1, [r10 - 32]; vcvt.w.sf v3, v3; vsat.h v4, v7, v1; vdeal.h v7, v4 }
  { vmpy.sf v2, v2, v0; vcvt.w.sf v5, v8; vsat.ub v6, v6, v5 }
  { vmpy.sf v1, v1, v0; vsat.h v3, v5, v3; vdeal.h v4, v4 }
  { vcvt.w.sf v2, v2; vsat.ub v4, v4, v7; vdeal.b v5, v6; loop0 4 }
  { vld v1, [r10]; vcvt.w.sf v3, v1; vdeal.h v5, v3; vst [r11 - 96], v5 }
  { vld v3, [r10 + 32]; mov r10, r10 + 256; vsat.h v2, v3, v2; vdeal.b v4, v4 }
  { vld v1, [r10 - 192]; vmpy.sf v4, v1, v0; vst [r11 - 64], v4; mov r11, r11 + 64 }
  { vld v3, [r10 - 160]; vmpy.sf v2, v3, v0; vdeal.h v6, v2 }
  { vcvt.w.sf v1, v4; vmpy.sf v4, v1, v0; vld v7, [r10 - 128] }
  { vcvt.w.sf v3, v2; vmpy.sf v2, v3, v0; vld v8, [r10 - 96] }
  { vcvt.w.sf v1, v4; vmpy.sf v3, v7, v0; vsat.h v4, v3, v1 }
  { vld v2, [r10 - 64]; vcvt.w.sf v7, v2; vmpy.sf v8, v8, v0 }
  { vld v1, [r10 - 32]; vcvt.w.sf v3, v3; vsat.h v4, v7, v1; vdeal.h v7, v4 }
  { vmpy.sf v2, v2, v0; vcvt.w.sf v5, v8; vsat.ub v6, v6, v5 }
  { vmpy.sf v1, v1, v0; vsat.h v3, v5, v3; vdeal.h v4, v4 }
  { vcvt.w.sf v2, v2; vsat.ub v4, v4, v7; vdeal.b v5, v6 }:endloop0
  { vcvt.w.sf v3, v1; vdeal.h v5, v3; vst [r11 - 96], v5 }
  { vsat.h v2, v3, v2; vdeal.b v4, v4 }
  vst [r11 - 64], v4
  vdeal.h v6, v2
  vsat.ub v6, v6, v5
  vdeal.b v5, v6
  vst [r11 - 32], v5
  ret r31
kernel1:
  mov r9, 0x437f0037
  vsplat.w v0, r9
  { mov r10, r1; mov r11, r2 }
  vld v1, [r10]
  { vld v3, [r10 + 32]; mov r10, r10 + 256 }
  { vld v1, [r10 - 192]; vmpy.sf v4, v1, v0; mov r11, r11 + 64 }
  { vld v3, [r10 - 160]; vmpy.sf v2, v3, v0 }
  { vcvt.w.sf v1, v4; vmpy.sf v4, v1, v0; vld v7, [r10 - 128] }
  { vcvt.w.sf v3, v2; vmpy.sf v2, v3, v0; vld v8, [r10 - 96] }
  { vcvt.w.sf v1, v4; vmpy.sf v3, v7, v0; vsat.h v4, v3, v1 }
  { vld v2, [r10 - 64]; vcvt.w.sf v7, v2; vmpy.sf v8, v8, v0 }
  { vld v1, [r10 - 32]; vcvt.w.sf v3, v3; vsat.h v4, v7, v1; vdeal.h v7, v4 }
  { vmpy.sf v2, v2, v0; vcvt.w.sf v5, v8 }
  { vmpy.sf v1, v1, v0; vsat.h v3, v5, v3; vdeal.h v4, v4 }
  { vcvt.w.sf v2, v2; vsat.ub v4, v4, v7 }
  { vld v1, [r10]; vcvt.w.sf v3, v1; vdeal.h v5, v3 }
  { vld v3, [r10 + 32]; mov r10, r10 + 256; vsat.h v2, v3, v2; vdeal.b v4, v4 }
  { vld v1, [r10 - 192]; vmpy.sf v4, v1, v0; vst [r11 - 64], v4; mov r11, r11 + 64 }
  { vld v3, [r10 - 160]; vmpy.sf v2, v3, v0; vdeal.h v6, v2 }
  { vcvt.w.sf v1, v4; vmpy.sf v4, v1, v0; vld v7, [r10 - 128] }
  { vcvt.w.sf v3, v2; vmpy.sf v2, v3, v0; vld v8, [r10 - 96] }
  { vcvt.w.sf v1, v4; vmpy.sf v3, v7, v0; vsat.h v4, v3, v1 }
  { vld v2, [r10 - 64]; vcvt.w.sf v7, v2; vmpy.sf v8, v8, v0 }
  { vld v1, [r10 - 32]; vcvt.w.sf v3, v3; vsat.h v4, v7, v1; vdeal.h v7, v4 }
  { vmpy.sf v2, v2, v0; vcvt.w.sf v5, v8; vsat.ub v6, v6, v5 }
  { vmpy.sf v1, v1, v0; vsat.h v3, v5, v3; vdeal.h v4, v4 }
  { vcvt.w.sf v2, v2; vsat.ub v4, v4, v7; vdeal.b v5, v6; loop0 2 }
  { vld v1, [r10]; vcvt.w.sf v3, v1; vdeal.h v5, v3; vst [r11 - 96], v5 }
  { vld v3, [r10 + 32]; mov r10, r10 + 256; vsat.h v2, v3, v2; vdeal.b v4, v4 }
  { vld v1, [r10 - 192]; vmpy.sf v4, v1, v0; vst [r11 - 64], v4; mov r11, r11 + 64 }
  { vld v3, [r10 - 160]; vmpy.sf v2, v3, v0; vdeal.h v6, v2 }
  { vcvt.w.sf v1, v4; vmpy.sf v4, v1, v0; vld v7, [r10 - 128] }
  { vcvt.w.sf v3, v2; vmpy.sf v2, v3, v0; vld v8, [r10 - 96] }
  { vcvt.w.sf v1, v4; vmpy.sf v3, v7, v0; vsat.h v4, v3, v1 }
  { vld v2, [r10 - 64]; vcvt.w.sf v7, v2; vmpy.sf v8, v8, v0 }
  { vld v1, [r10 - 32]; vcvt.w.sf v3, v3; vsat.h v4, v7, v1; vdeal.h v7, v4 }
  { vmpy.sf v2, v2, v0; vcvt.w.sf v5, v8; vsat.ub v6, v6, v5 }
  { vmpy.sf v1, v1, v0; vsat.h v3, v5, v3; vdeal.h v4, v4 }
  { vcvt.w.sf v2, v2; vsat.ub v4, v4, v7; vdeal.b v5, v6 }:endloop0
  { vcvt.w.sf v3, v1; vdeal.h v5, v3; vst [r11 - 96], v5 }
  { vsat.h v2, v3, v2; vdeal.b v4, v4 }
  vst [r11 - 64], v4
  vdeal.h v6, v2
  vsat.ub v6, v6, v5
  vdeal.b v5, v6
  vst [r11 - 32], v5
  ret r31
.layer 4  # "features.to_f32"
kernel2:
  mov r9, 0x3c34e1e9
  vsplat.w v0, r9
  { mov r10, r1; mov r11, r2 }
  { vld v2, [r10]; mov r10, r10 + 64 }
  { vld v4, [r10 - 32]; mov r11, r11 + 256 }
  vunpack.ub v3:2, v2
  vunpack.ub v7:6, v4
  vunpack.uh v5:4, v2
  vunpack.uh v9:8, v3
  vunpack.uh v11:10, v6
  vunpack.uh v3:2, v7
  vcvt.sf.w v1, v4
  vcvt.sf.w v4, v5
  { vmpy.sf v1, v1, v0; vcvt.sf.w v5, v8 }
  { vmpy.sf v1, v4, v0; vcvt.sf.w v4, v9; vst [r11 - 256], v1 }
  { vmpy.sf v1, v5, v0; vst [r11 - 224], v1; vcvt.sf.w v5, v10 }
  { vmpy.sf v4, v4, v0; vst [r11 - 192], v1; vcvt.sf.w v1, v11 }
  { vst [r11 - 160], v4; vmpy.sf v4, v5, v0; vcvt.sf.w v5, v2; loop0 3 }
  { vld v2, [r10]; mov r10, r10 + 64; vmpy.sf v3, v1, v0; vcvt.sf.w v1, v3 }
  { vld v4, [r10 - 32]; vst [r11 - 128], v4; vmpy.sf v5, v5, v0; mov r11, r11 + 256 }
  { vunpack.ub v3:2, v2; vst [r11 - 352], v3 }
  { vunpack.ub v7:6, v4; vmpy.sf v1, v1, v0 }
  { vunpack.uh v5:4, v2; vst [r11 - 320], v5 }
  { vunpack.uh v9:8, v3; vst [r11 - 288], v1 }
  vunpack.uh v11:10, v6
  vunpack.uh v3:2, v7
  vcvt.sf.w v1, v4
  vcvt.sf.w v4, v5
  { vmpy.sf v1, v1, v0; vcvt.sf.w v5, v8 }
  { vmpy.sf v1, v4, v0; vcvt.sf.w v4, v9; vst [r11 - 256], v1 }
  { vmpy.sf v1, v5, v0; vst [r11 - 224], v1; vcvt.sf.w v5, v10 }
  { vmpy.sf v4, v4, v0; vst [r11 - 192], v1; vcvt.sf.w v1, v11 }
  { vst [r11 - 160], v4; vmpy.sf v4, v5, v0; vcvt.sf.w v5, v2 }:endloop0
  { vmpy.sf v3, v1, v0; vcvt.sf.w v1, v3 }
  { vst [r11 - 128], v4; vmpy.sf v5, v5, v0 }
  vst [r11 - 96], v3
  vmpy.sf v1, v1, v0
  vst [r11 - 64], v5
  vst [r11 - 32], v1
  ret r31
.layer 0  # "image.to_u8"
thread0:
  { wait t4, 1; mov r1, 8192; mov r2, 16384 }
  call r31, kernel0
  { signal t0; mov r1, 12800; mov r2, 17536 }
  { wait t4, 4; call r31, kernel0 }
  { signal t0; mov r1, 8192; mov r2, 18688 }
  { wait t4, 7; call r31, kernel0 }
  { signal t0; mov r1, 12800; mov r2, 19840 }
  { wait t4, 10; call r31, kernel0 }
  signal t0
.layer 4  # "features.to_f32"
  { wait t3, 13; mov r1, 8192; mov r2, 31360 }
  call r31, kernel2
  { signal t0; mov r1, 8960; mov r2, 34432 }
  call r31, kernel2
  { signal t0; mov r1, 9728; mov r2, 31360 }
  { wait t4, 16; call r31, kernel2 }
  { signal t0; mov r1, 10496; mov r2, 34432 }
  wait t3, 14
  { wait t4, 19; call r31, kernel2 }
  { signal t0; mov r1, 11264; mov r2, 31360 }
  { wait t4, 22; call r31, kernel2 }
  { signal t0; mov r1, 12032; mov r2, 34432 }
  { wait t4, 25; call r31, kernel2 }
  { signal t0; mov r1, 12800; mov r2, 31360 }
  wait t3, 15
  { wait t4, 28; call r31, kernel2 }
  { signal t0; mov r1, 13568; mov r2, 34432 }
  { wait t4, 31; call r31, kernel2 }
  { signal t0; mov r1, 14336; mov r2, 31360 }
  wait t3, 16
  { wait t4, 34; call r31, kernel2 }
  { signal t0; mov r1, 15104; mov r2, 34432 }
  { wait t4, 37; call r31, kernel2 }
  { signal t0; mov r1, 15872; mov r2, 31360 }
  { wait t4, 40; call r31, kernel2 }
  signal t0
  halt
.layer 0  # "image.to_u8"
thread1:
  { wait t4, 2; mov r1, 9728; mov r2, 16768 }
  call r31, kernel0
  { signal t1; mov r1, 14336; mov r2, 17920 }
  { wait t4, 5; call r31, kernel0 }
  { signal t1; mov r1, 9728; mov r2, 19072 }
  { wait t4, 8; call r31, kernel0 }
  { signal t1; mov r1, 14336; mov r2, 20224 }
  { wait t4, 11; call r31, kernel1 }
  signal t1
.layer 4  # "features.to_f32"
  { wait t3, 13; mov r1, 8448; mov r2, 32384 }
  call r31, kernel2
  { signal t1; mov r1, 9216; mov r2, 35456 }
  call r31, kernel2
  { signal t1; mov r1, 9984; mov r2, 32384 }
  { wait t4, 17; call r31, kernel2 }
  { signal t1; mov r1, 10752; mov r2, 35456 }
  wait t3, 14
  { wait t4, 20; call r31, kernel2 }
  { signal t1; mov r1, 11520; mov r2, 32384 }
  { wait t4, 23; call r31, kernel2 }
  { signal t1; mov r1, 12288; mov r2, 35456 }
  wait t3, 15
  { wait t4, 26; call r31, kernel2 }
  { signal t1; mov r1, 13056; mov r2, 32384 }
  { wait t4, 29; call r31, kernel2 }
  { signal t1; mov r1, 13824; mov r2, 35456 }
  { wait t4, 32; call r31, kernel2 }
  { signal t1; mov r1, 14592; mov r2, 32384 }
  wait t3, 16
  { wait t4, 35; call r31, kernel2 }
  { signal t1; mov r1, 15360; mov r2, 35456 }
  { wait t4, 38; call r31, kernel2 }
  { signal t1; mov r1, 16128; mov r2, 32384 }
  { wait t4, 41; call r31, kernel2 }
  signal t1
  halt
.layer 0  # "image.to_u8"
thread2:
  { wait t4, 3; mov r1, 11264; mov r2, 17152 }
  call r31, kernel0
  { signal t2; mov r1, 24576; mov r2, 18304 }
  { wait t4, 6; call r31, kernel0 }
  { signal t2; mov r1, 11264; mov r2, 19456 }
  { wait t4, 9; call r31, kernel0 }
  signal t2
.layer 4  # "features.to_f32"
  { wait t3, 13; mov r1, 8704; mov r2, 33408 }
  call r31, kernel2
  { signal t2; mov r1, 9472; mov r2, 36480 }
  call r31, kernel2
  { signal t2; mov r1, 10240; mov r2, 33408 }
  wait t3, 14
  { wait t4, 18; call r31, kernel2 }
  { signal t2; mov r1, 11008; mov r2, 36480 }
  { wait t4, 21; call r31, kernel2 }
  { signal t2; mov r1, 11776; mov r2, 33408 }
  { wait t4, 24; call r31, kernel2 }
  { signal t2; mov r1, 12544; mov r2, 36480 }
  wait t3, 15
  { wait t4, 27; call r31, kernel2 }
  { signal t2; mov r1, 13312; mov r2, 33408 }
  { wait t4, 30; call r31, kernel2 }
  { signal t2; mov r1, 14080; mov r2, 36480 }
  { wait t4, 33; call r31, kernel2 }
  { signal t2; mov r1, 14848; mov r2, 33408 }
  wait t3, 16
  { wait t4, 36; call r31, kernel2 }
  { signal t2; mov r1, 15616; mov r2, 36480 }
  { wait t4, 39; call r31, kernel2 }
  signal t2
  halt
.layer 1  # "conv"
thread3:
  { mx.wait t0, 4; mov r24, 3 }
  mx.wait t1, 4
  mx.wait t2, 3
  mx.wait t4, 12
  mx.set rows, 8
  mx.set columns, 16
  mx.set depth, 8
  mx.set a_pitch, 8
  mx.set b_pitch, 256
  mx.set b_transposed, 1
  mx.set out_pitch, 16
L249:
  mov r25, 7
L250:
  { mov r9, 26112; mov r10, 16632; mov r11, 24448 }
  { madd r10, r10, r24, -64; madd r11, r11, r24, -1024 }
  { madd r10, r10, r25, -8; madd r11, r11, r25, -128; mov r25, r25 - 1 }
  mx.mac r9, r10
  { mx.raw r11; bge r25, r0, L250 }
  { mx.signal t3; mov r24, r24 - 1 }
  bge r24, r0, L249
.layer 2  # "conv"
  { mx.wait t3, 1; mov r12, 20480; mov r13, 26176 }
  { mx.wait t4, 14; mov r14, 30784; mov r15, 20592 }
  { mx.set columns, 32; mov r16, 26176 }
  { mx.set depth, 16; mov r17, 256 }
  { mx.set taps_x, 3; mov r18, 30784 }
  mx.set taps_y, 3
  mx.set a_pitch, 16
  mx.set a_pitch_y, 256
  mx.set origin_x, -1
  { mx.set origin_y, -1; mov r24, 2 }
  mx.set a_width, 9
  mx.set a_height, 2
  mx.set b_type, 1
  mx.set b_pitch, 32
  mx.set b_tap_pitch, 512
  mx.set b_transposed, 0
  mx.set out_pitch, 32
  mx.set out_pitch_y, 512
  mx.mac r12, r13
  mx.store r0, r14
  mx.set origin_x, 0
  mx.mac r15, r16
  mx.store r17, r18
  mx.set origin_x, -1
  mx.set origin_y, 0
  mx.set a_height, 3
L283:
  { mov r19, 22528; mov r20, 26176; mov r21, 4608; mov r23, 22640 }
  { madd r19, r19, r24, -1024; madd r21, r21, r24, -2048; mov r22, 30784; mov r10, 4864 }
  { madd r23, r23, r24, -1024; mov r9, 26176; madd r10, r10, r24, -2048; mov r12, 4 }
  { mov r11, 30784; madd r12, r12, r24, -1; mov r13, 22784; mov r15, 5120 }
  { mx.mac r19, r20; madd r13, r13, r24, -1024; madd r15, r15, r24, -2048 }
  { mx.store r21, r22; mov r14, 26176; mov r17, 22896 }
  { mx.set origin_x, 0; mov r16, 30784; madd r17, r17, r24, -1024 }
  { mx.mac r23, r9; mov r18, 26176; mov r19, 5376 }
  { mx.store r10, r11; madd r19, r19, r24, -2048; mov r21, 23040 }
  { mx.signal t3; mov r20, 30784; madd r21, r21, r24, -1024 }
  { mx.wait t3, r12; mov r22, 26176; mov r23, 5632 }
  { mx.set origin_x, -1; madd r23, r23, r24, -2048; mov r9, 30784 }
  { mx.mac r13, r14; mov r10, 23152; mov r11, 26176 }
  { mx.store r15, r16; madd r10, r10, r24, -1024; mov r12, 5888 }
  { mx.set origin_x, 0; madd r12, r12, r24, -2048; mov r13, 30784 }
  { mx.mac r17, r18; mov r14, 23296; mov r15, 26176 }
  { mx.store r19, r20; madd r14, r14, r24, -1024 }
  { mx.set origin_x, -1; mov r16, 6144; mov r17, 30784 }
  { mx.mac r21, r22; madd r16, r16, r24, -2048; mov r18, 23408 }
  { mx.store r23, r9; madd r18, r18, r24, -1024; mov r19, 26176 }
  { mx.set origin_x, 0; mov r20, 6400; mov r21, 30784 }
  { mx.mac r10, r11; madd r20, r20, r24, -2048; mov r24, r24 - 1 }
  mx.store r12, r13
  mx.signal t3
  mx.set origin_x, -1
  mx.mac r14, r15
  mx.store r16, r17
  mx.set origin_x, 0
  mx.mac r18, r19
  mx.store r20, r21
  { mx.set origin_x, -1; bge r24, r0, L283 }
  { mov r22, 23552; mov r23, 26176; mov r9, 6656; mov r10, 30784 }
  { mx.mac r22, r23; mov r11, 23664; mov r12, 26176 }
  { mx.store r9, r10; mov r13, 6912; mov r14, 30784 }
  { mx.set origin_x, 0; mov r15, 23808; mov r16, 26176 }
  { mx.mac r11, r12; mov r17, 7168; mov r18, 30784 }
  { mx.store r13, r14; mov r19, 23920; mov r20, 26176 }
  { mx.signal t3; mov r21, 7424; mov r22, 30784 }
  { mx.set origin_x, -1; mov r23, 24064; mov r9, 26176 }
  { mx.mac r15, r16; mov r10, 7680; mov r11, 30784 }
  { mx.store r17, r18; mov r12, 24176; mov r13, 26176 }
  { mx.set origin_x, 0; mov r14, 7936; mov r15, 30784 }
  mx.mac r19, r20
  mx.store r21, r22
  mx.set origin_x, -1
  mx.set a_height, 2
  mx.mac r23, r9
  mx.store r10, r11
  mx.set origin_x, 0
  mx.mac r12, r13
  mx.store r14, r15
  mx.signal t3
.layer 3  # "relu"
  { mx.wait t3, 12; mov r24, 3 }
  mx.wait t4, 15
  mx.set depth, 8
  mx.set taps_x, 1
  mx.set taps_y, 1
  mx.set a_pitch, 8
  mx.set a_pitch_y, 0
  mx.set a_width, 0x7fffffff
  mx.set a_height, 0x7fffffff
  mx.set b_type, 0
  mx.set b_tap_pitch, 0
  mx.set b_transposed, 1
  mx.set out_pitch, 256
  mx.set out_pitch_y, 0
L349:
  mov r25, 7
L350:
  { mov r16, 31296; mov r17, 7192; mov r18, 14560 }
  { madd r17, r17, r24, -8; madd r18, r18, r24, -2048 }
  { madd r17, r17, r25, -1024; madd r18, r18, r25, -32; mov r25, r25 - 1 }
  mx.mac r16, r17
  { mx.raw r18; bge r25, r0, L350 }
  { mx.signal t3; mov r24, r24 - 1 }
  bge r24, r0, L349
  halt
.layer 0  # "image.to_u8"
thread4:
  mov r24, 4
L359:
  { mov r9, 0x4000d600; mov r10, 0x40001800; mov r11, 14336 }
  { madd r10, r10, r24, -1536; madd r11, r11, r24, -1536; mov r24, r24 - 1 }
  dma.start e0, r9, r10, r11
  { dma.signal e0, t4; bge r24, r0, L359 }
  { mov r12, 0x4000d600; mov r13, 0x40001e00; mov r14, 24576; mov r15, 0x4000d600 }
  { dma.start e0, r12, r13, r14; mov r16, 0x40002400; mov r17, 8192 }
  { dma.signal e0, t4; mov r18, 0x4000d600; mov r19, 0x40002a00 }
  { dma.wait e0, t0, 1; mov r20, 9728; mov r21, 0x4000d600 }
  { dma.start e0, r15, r16, r17; mov r22, 0x40003000; mov r23, 11264 }
  { dma.signal e0, t4; mov r9, 0x4000d600; mov r10, 0x40003600 }
  { dma.wait e0, t1, 1; mov r11, 12800; mov r12, 0x4000d640 }
  { dma.start e0, r18, r19, r20; mov r13, 0x40003c00; mov r14, 14336 }
  dma.signal e0, t4
  dma.wait e0, t2, 1
  dma.start e0, r21, r22, r23
  dma.signal e0, t4
  dma.wait e0, t0, 2
  dma.start e0, r9, r10, r11
  dma.signal e0, t4
  dma.wait e0, t1, 2
  dma.start e0, r12, r13, r14
  dma.signal e0, t4
.layer 1  # "conv"
  { mov r15, 0x4000d680; mov r16, 0x4000c000; mov r17, 26112 }
  dma.start e0, r15, r16, r17
  dma.signal e0, t4
.layer 2  # "conv"
  { mov r18, 0x4000d6c0; mov r19, 0x4000c100; mov r20, 26176; mov r21, 0x4000d700 }
  { dma.start e0, r18, r19, r20; mov r22, 0x4000d300; mov r23, 30784 }
  dma.signal e0, t4
  dma.start e0, r21, r22, r23
  dma.signal e0, t4
.layer 3  # "relu"
  { mov r9, 0x4000d680; mov r10, 0x4000d500; mov r11, 31296 }
  dma.start e0, r9, r10, r11
  dma.signal e0, t4
.layer 4  # "features.to_f32"
  mov r24, 4
L393:
  { mov r12, 13; mov r13, 0x4000d640; mov r15, 0x4000a000; mov r16, 13 }
  { madd r12, r12, r24, -2; mov r14, 31360; madd r15, r15, r24, -6144; mov r19, 0x4000a400 }
  { madd r16, r16, r24, -2; mov r17, 0x4000d640; madd r19, r19, r24, -6144; mov r20, 12 }
  { mov r18, 32384; madd r20, r20, r24, -2; mov r21, 0x4000d640; mov r23, 0x4000a800 }
  { dma.wait e0, t0, r12; madd r23, r23, r24, -6144; mov r9, 14 }
  { dma.start e0, r13, r14, r15; mov r22, 33408; madd r9, r9, r24, -2 }
  { dma.signal e0, t4; mov r10, 0x4000d640; mov r12, 0x4000ac00 }
  { dma.wait e0, t1, r16; madd r12, r12, r24, -6144; mov r13, 14 }
  { dma.start e0, r17, r18, r19; mov r11, 34432; madd r13, r13, r24, -2 }
  { dma.signal e0, t4; mov r14, 0x4000d640; mov r16, 0x4000b000 }
  { dma.wait e0, t2, r20; madd r16, r16, r24, -6144; mov r17, 13 }
  { dma.start e0, r21, r22, r23; mov r15, 35456; madd r17, r17, r24, -2 }
  { dma.signal e0, t4; mov r18, 0x4000d640; mov r20, 0x4000b400 }
  { dma.wait e0, t0, r9; mov r19, 36480; madd r20, r20, r24, -6144 }
  { dma.start e0, r10, r11, r12; mov r24, r24 - 1 }
  dma.signal e0, t4
  dma.wait e0, t1, r13
  dma.start e0, r14, r15, r16
  dma.signal e0, t4
  dma.wait e0, t2, r17
  dma.start e0, r18, r19, r20
  { dma.signal e0, t4; bge r24, r0, L393 }
  { dma.wait e0, t0, 15; mov r21, 0x4000d640; mov r22, 31360 }
  { mov r23, 0x4000b800; mov r9, 0x4000d640; mov r10, 32384; mov r11, 0x4000bc00 }
  dma.start e0, r21, r22, r23
  dma.signal e0, t4
  dma.wait e0, t1, 15
  dma.start e0, r9, r10, r11
  dma.signal e0, t4
  halt

.input "image", f32, [1, 16, 16, 16], at=0x40000000
.output "features", f32, [1, 32, 16, 16], at=0x40004000
.data "conv#identity#2", at=0x4000c000
  .hex "01000000000000000001000000000000000001000000000000000001000000000000000001000000000000000001000000000000000001000000000000000001"
.data "conv#3#3", at=0x4000c100
  .hex "070dea1ff61708ead4fe2a67f3df300ee90af5d9ca022317d80f3cfbdfdda438bceb0a23d8cfbc0f19ee8a13f1c4df142c01dfe4c781204cd4c506d8e2271106"
  .hex "16eafb0a21c3f6e11cf936bc06e037f8f6931a0fe3142fd7424ff0c50ef5e71fcf02061a73b6f9dc1411eeffa933fed3e70e53e120260f18452ec651cdbef8ed"
  .hex "ddf820f6f61de2ec4048ef5e6e95cd03aee4e6edaaf632d4d40c20e4dc360d29efedf8f805f031da0d44280ff69a270002c36be7ecfa10b540f2f32e4e3cde27"
  .hex "bbed31e9b8eed8e9e38e3cdf0e1caa23e8d2dee6a1efef24eba0f8a7d40845d6e5cb44c2fd49f802f817f2f0a50f05f9d4efe506eef6127f3025d816dac211c8"
  .hex "3600d228fbcaf4070b2506e80aec2403fcd2f90b02cd18057eebfeb901c55ce2de381bfcdd20e22a810ffd099af7e10e7242fb18f30a23e7f598d25724ecfa2d"
  .hex "f1cd08e8f926de18d5de3ba90a29e559e0efdb1d218e2313db37f63c19e911fbb5eceb0c4709f016fc4fe4dc1a421262dbdacf2bc04439abf1d0fbf2f465e7f8"
  .hex "872c36f72bfeadd7c41b2beb501cd1d4fbf64beaf730bdd2e3d6cee53805e3f727ed1f0452ffc307d8fbccee06d4da1242bbfec9b1f11629302326d44014e207"
  .hex "b471e61f812411e4decaf3bbcdd0de993b4b255805a2f11d3bb653d93a04e402383af611ed22f6231cb4c701eeffc6c5fb1e120d1cd8eb0b25c2cf39d98d0e18"
  .hex "f9f11912ee1204fee66108c31242e2e92b4de40c1df9c3f3da56ff45e4d413f8df00d619d4fbec17ff082cbc30ee363ae9f53614f9323929a3f34a1ae91f0a24"
  .hex "38f6eb0effca09fce8c3f0d2ffd608e219d729e6eb09dcf40106fc002513e234e725e5d60e27cb0fe6151069400008e2e4cf9c0523bd39fb137fde1be9c4dda8"
  .hex "f9d5fcf5de7a3ab7ec1af1d4ee68040e41d6cfea2608d4723daf4a09e417f6d64eb10c812d0021090b2c21f828edfa1008ffd3d326ecfe2e2ded2315f9a6d90e"
  .hex "151809f502c208bf433abde7fef8bbe005e6d6fde4321c20f8c10516cf1aedfa12edf3f9e4f7d3fd1440d861d094e4a82d62f7cad798e1002be9f2ada8110812"
  .hex "dfe9430a490cbde1e77549c8d915393ecf0debef07d3fd43cf09e368ec5af935ec290c2adefedb44fc10ec254607a23bae3b5e022fa5ed53d0f2decb0d0c1eb1"
  .hex "55d027f83b0821032f70fdbd14c511d92955e0db07dccb23ed3916482ffeb1d11b48def50f3dbe271f510b3915f3dcd9bd4205f6e1b30520e61fe86332f3fbed"
  .hex "15dadb09e1e3df1a175018422e05b9cbb49b287de33c526729ed462031bbedd32dd4da1a42cd8ded163bf407e8f91df22bbea5daa1fef52923df4debccc9fe29"
  .hex "0e2b06f4f02cb419301656e239141538fde215cb1d29b630c7b0e206e11ccacd4b1247233ff0332623ffc3cd1ad648343206a4ebe607dcf21c250881eceac5ec"
  .hex "22b2d9fb041833fd145fd2e8819e0dd0ded5201cd111e00f33da1434b3ff080b02c31c4115ddee370c79cd0811ea6e15f3020423c19f116e9021563cc7f6ff29"
  .hex "f94a021bcca81d2e4c0581c8222356b90d002d3013f6f9f82f281ff1c93c27110c0ff6c127ecd607e99507da25f7e1cb024b231b003ffb4c9df5e3d0130e162f"
  .hex "2a190eaef30b192a46f3ca2722211b07f2e48cfaa606f301181326b8f91f38f969cbf50f2ef6bc2dce49aafbcca80239f5ae0ff60f1816e6f61852492bcca145"
  .hex "17e5f82c3f1fe54cf7603036f80d53f74d4cce02d5ec20ff21cb101ad24b3030f238e21610edd8041e48c305dd0cf0e622ceee26c7cbf3cc2a00f7cc31cafda8"
  .hex "62dd2000e628f0e5e72519ba3fdba9731ec00a2b35f3fdd5feda08cdf0ccf412c5faf3e01e15023f41f4bcf60d43c06acfe2abede8d47f0a29de04f9464426e9"
  .hex "e9b8db18cd58d806ffb504fc32d223de102b120fd72617351f93e1ccff75ccd235080c3b05bf0e41e7c31ac022efbb331eeec5fc191d08b81f3be5b6fc137fe7"
  .hex "e1210c2a450afdfcad250cc838f2f0ced0d836dc7fc31cb7f1cc3d20200a05503ff227f0ee01fc014072f71f2648eadf0b0ed9bfe3111247f81ef00630d40b18"
  .hex "e1e0f1e40772ede01c31ae22d516d805041de2de4168cf00140f2f35c5c31ae93ef1f4f0d0020dee1e5808ffd1e9ec2230e80f0a091402e94cda0d6d23e11303"
  .hex "06fcd023ddf22afffcfdc9ec1f57da54d40310e9c463cb539ac0fc3581faf824830c2923ccecf8d1281a37c2e0992926f205dade0f19db04f13b0354d62ec913"
  .hex "49fe0efdb33f12c5d10734f2d8e1f9c93011f0df1c04f67b6700fbbd10d83a26ca19e1de0b18aecfe61205e701ef0bc422235ae79a152624d0d64bacdecbf615"
  .hex "50f8f3e4d92ab400c4f8e530deb63befa28a41f705b71bf0f2ce10e1ca1afc7e612c0b12ddd9ecd2c83aea2acfffbb7f19e20b321dcc1d17cd342544f36f0ce9"
  .hex "25e7d000121dcbc8d451ff50fd51c614e11dd72f03c7fff010e87fcce22ade12550632d4e1fdf9a217131527febcdaa31ef200eb0319de4cc51df1963a310cf9"
  .hex "b97df30ee5c816132feacf18cfbb0029f7f844e2ec0d170ad050298bb35035a3bbed193fe2f1811721f8acc2b3d23b3f5037d7beecc8700230c4476e28d9e148"
  .hex "d9d9ceef11e0f413f12feb0a3152ac1234ee1839e44392427ff4dd740349401bf7f01b1afee70f31d8291c4ae9d0bbfccedfea08314508d1efc8aef9c3ef01d2"
  .hex "06230f09112dea13e02021b0f7202c41edc920130253d2293915e1cef23a0ff72a00f30cf1d10321cac43311375c2d3dc6fcc71cee01e4173fe81e605b1b2d1e"
  .hex "c9c91af418fdfa05fee430f7dce5561ae6512cd716d2f4cdfe09e3d74fe5ff5f81f7da19ee1b08c9606f03230f71f304f9bbe8f9ad2714270fe2fd09e047f039"
  .hex "e3df16cf433dfeffe70dfd3a0e9516f81bf03bd5f03a04ca07bdbf32fdf50adaf4fc152a2102f514e11111f0ed1805b549f6e51505d704e3d7430c1c30f03c25"
  .hex "dc04f7f5b11a0b0eec33523619ae8650b2ec4905e8dee54a1819292123440ac6f5fa1725281be33e28000f7113de114ff3e0f623f44ab2cfc013d705fce83617"
  .hex "bcee02fa86da2d4cdd2e04d41006fce9463715051b16d7769cc803dce5ebe92047fedc39aa1b0cdc0d15232102ef03ed1222053314bafbcbe2feeda2df24f311"
  .hex "c0befae61acacfebe6c8b8e92af2d018ba1015ebf52605ff41d0fdbc29b5041e475efe0ce3e1c412edb127cbb3a825f30bf362260d57e9cffaff3be3f623e23f"
  .hex "dcfde41745e61ad6095a191feb8daaf733f3e6f016ca2274d10fabd4fdef26e222d72e3d27dfe912edb906f72413ee2118d02128f629d11b24243ff0fb013341"
  .hex "0d81e33bf81bf625fc06570b1fc8e2601ff5d4f907d4b9b4d30fdc5f20ecfe3cc668f0f912d2f40f22d40ee317f8f316dfb20501e42358c6841006f523451030"
  .hex "fce5f41a18d2fde7f0292ff6c713e1d4f86fde0d42029d1bd216fe31fb3d570f2d1f050e341ace1c030aab0fe203230fc00beb19f3f1e6fd48d72917d2ad27bc"
  .hex "c8d82205083ec2f4ec6e19ed1bd20bbcdf4ae8c6377118fe639917dadb27dbfb42eafbfe995a0ce631e108103e03343136f7e62d39f4f6ce8e3d61742e20b90d"
  .hex "132c192cc1eeece695a510dcd4feb45b19c71e33410bcc0cd9e72b2f6ac81effbdd013eeb3c01dd51e001f090981d3ea2b03c4812273ecab2a26db32da60efcb"
  .hex "13c3f0e5039ef7f4d742d516b4fb71fce607bcf43ff97209dfcff9daf2f3cfc2f7c40c23bc473a2bdaa20bd1da132df9f939fa141c1812b915554cd6fdf42ea4"
  .hex "5115f631c43ad10ebdb10fadccc406ad3dc4f13ce8d377f2b3ad1bd4be09b93f13f428f00226e71239b91911e9b5fed6e70b00c3e5a31ff511ebf9d11d431ddf"
  .hex "dc1eff052e7f0cf1eb18eda5365fb1ca4ce2021912f32bece229ea21fbe7f6da22e0f42ae1dd1dc8b8fae5853ace27d79edff80bf3fe3bcfe0f823cd4e6dd318"
  .hex "32aedfe91ccbd30f3aeff5da3ad7592410f4dee22f2dfcfaf0181dadff23e2491fe3dbc879fbf471f605093b199dacdff2ba3aeb1a9b2e08fcd704f12ff31709"
  .hex "37d1040907eb1909746ab6f518dde9a9e3f50ab8513302dc1a3616eefdc107142ff3f9cdc6e5ce08dfd5250ad84e52cf2d3108241bf348e920041b30ce2dc41c"
  .hex "0b0714d81c000430c7c5d6eee4c7bae6e545efafe1f803f53328ed1301c401ef04e702d7f8fb0cd154fcfe4915427ee2ffd6423fc536d729ed15090e3e03e83a"
  .hex "0efffb31e0fa52f5b6f31d3907abc9e95e26e31e0eb0f30508f820f8c78115e6128824231bd5c526e0324e0e08eed63adb5f8130f3a51e32daca05c93032b440"
  .hex "46f4e0fef8b5f1d61cce1948e2c70fdf1e15090baa304a06e21b1df9f33fdff9d99e8103e4f2e9f31df6e5f31e3e1962c0e3e4175bc718ea0c10f88f093302c2"
  .hex "314329e3c6e11eddfc253b0f12b7bec70cee0600f3fe342207bc1de9fc35fdc91d2aed0beaa3e8de25e8f51215f807f19c1ca1f4ecfb3b08f0051abcdde116ed"
  .hex "48ed0a051809f808e071fdb2e5e3ece9e81d342616f6f8cab920064bacaef7febf43c703a712f781f1e621e5d74cac330e09beb5ce6212c601a029f3f5dad920"
  .hex "e921390757c2ff030b8a3b1af9f145a40edb530c350cda18d1cdf0e640953b818a18070f8cdf6caadef11a062b1134e5c7b807d71b3e0256e428375afddbead8"
  .hex "03e504f731be0d0fd810e9e9662de4dd05f931df2bbfe7b19fde542f37eb24fb46c4ecfbab00ec59c9536b5df224f3042599cc114c4ed3a59fc928eeeffcdae0"
  .hex "0935e5fd110c920d2c49febdccdc17d84933ed131b08dbd0dee40fa048adcf06bbceec0ccedce0cfdfa72e0a030bf6b329e2cdcfa717ce0f1dc813f239dae6f5"
  .hex "25ded0ffd8fc2706d1fec4c8169a365ef9162ed0c82a4ebc000515f909022d34b3f82506be02df291a1d3c300628fbbeec5e75f9da1aef2106573f74fb120d34"
  .hex "1301cefbfa14e9e907dd0dbee0a7e6f5c416031f47e111358f3925570230f10e1705e0df2aa3ef19dd07e40ddcf7004311e7b7b33b1ab1f00df5ce305924d71a"
  .hex "330313ee122cf1e60eec2646f82c553cd7d596cccfa417216ef82f5beab80fe4e315091202b5ed1320440e291cee6df5b7e610add1f1efc4c9dfe2f2efdcf345"
  .hex "0526db26bbde08062e5adbc80aff2dd50ba1e6e8fa21e3ee0accd93800165ee30cb1dbe60d5922e9ff35e3f140ec12e3cd2af3eafb060739154412b606ea0345"
  .hex "2a39cd2e4fe91d7219d3f7ddf7d0466729bee5241726a604fc7af8100f04bfb700ccdde9f08723d5ca0b0f220553d60ae7d4f947d01e2bd3f322e0111db92b9d"
  .hex "c1ed15ea08a700f1e45ee3d9d6fb34b3e1211e0dd113cbfc28e51a31181b12ca03f81cc9052414370c14ed0b33c574fc0e41c40b0f95ce150714ed25ff2ef120"
  .hex "6c1cea05ee05322e300ad7e0fc3564d9d1b8eaf52706f6ee16f4d0c51dda2b5ed731200bdadcbbe209f6f70ce9e8601a10c73bd33fe90220c03594d5d5cef6d5"
  .hex "e1f2f02fc2d5f137dffb44bbd32ae33ed4ecc44e121d47eabcf7f2c5bd2e4141da0812db42faf20c2634caf126cf3d25e2fcfafc180cf49eaa0868f02908b249"
  .hex "d7604704a218602f1cbdc7dff51bd5eb427fddb3b7de0aeaea0bf339e8bfe21af9c6f5f640d211f8222037810be2c9c9d3ee1e1f0316ef41a52e11f242e02e21"
  .hex "47e22f0f0f133cfae3100afce5fadc04f80422c5061ebb1fe7ff39a0f2412afb14d442e71ce7d7f463102506e3b2650855dfa839693afc14d7ffe4da5eb621e1"
  .hex "daddf618fb5ff62bb600302611d719f60e550a14b00602cad6dbd74116e63d29eff4ffffc1e3184045c9a4fafc338e0f1f1b3b6be94c03a158112901d92af1ee"
  .hex "d82c23fdf4ddea18375891670049f92ad3309d12d604e3ec1198ffdb09e50d8413f60afcff41001f07bbf3ddd00e4b2259e149fe18cce4cee2ffe4e23b1e17de"
  .hex "0e0e16f35c6df3f91fd61a0ae53aeec5ef06ef16e7e031c5c6da227c26eb20bb23e808da1f340e20bfffd608e9e2e6600690f43cc149eb53470449100d171f02"
  .hex "5d07cd253ec5cefdda95c520c264121df4ede22cf41b240908c8423bf8e9530c251721e8c034d3cdc737fb1febb6280981b8b5e5304318d05b06d5f233eaebfa"
  .hex "0aece6ee26da4cf32781ffadef2a3cd61ee403091ed82cf3bc250d1edfd4dd245b4118e73916f525b4e332de1ec35bfae117e8403c09451a1b9cf2d20bbd4ef3"
  .hex "b823df14ca39210d47abfb06219fb1e0eaff55bd1cf60611eb2825f4c73bfbc721fe03c808ffdad7cf0feda8e4ee81e7c1eb12d944f44b4ad7f2f2ff43cf28b9"
  .hex "4ce3d31ccafd201b0cce5beb1d630f001e41c8fa2f15193d32e21e4adf35d617d7de9cc21829f220f81414f0fc95becf1439d030a4280817d7e80639e7f3c8f3"
  .hex "ffcb242df20ee3bbfaf22e18faac0af6eb41edd263e535e819fee6de355cf8ce15d7e2292e050924e44613ca024717f1e4f41eec00eb26ed15151210e014a7dc"
.data "conv#columns#4", at=0x4000d300
  .hex "0000000000000000ab075b2b280000000000000000000000ea46f038280000000000000000000000f292922227000000000000000000000018e3bc2327000000"
  .hex "000000000000000057c11f2e2800000000000000000000000dbd512d280000000000000000000000d2ddab35280000000000000000000000e8539b3a28000000"
  .hex "000000000000000053d9e53628000000000000000000000071d5082a280000000000000000000000fb15752f280000000000000000000000b74e643528000000"
  .hex "000000000000000022a01639280000000000000000000000ef3bdb2b2800000000000000000000003fd22b29280000000000000000000000c0c8b93028000000"
  .hex "0000000000000000402baa30280000000000000000000000ccf8942d2800000000000000000000000e194c2e2800000000000000000000000507333728000000"
  .hex "000000000000000082590a31280000000000000000000000b769dd332800000000000000000000005df11334280000000000000000000000ecad133128000000"
  .hex "0000000000000000329aba26280000000000000000000000f307b12b280000000000000000000000e62fb43b28000000000000000000000017313e2828000000"
  .hex "0000000000000000a262f533280000000000000000000000833ddc2f280000000000000000000000d4b63d372800000000000000000000007faaf93028000000"
.data "relu#identity#5", at=0x4000d500
  .hex "01000000000000000001000000000000000001000000000000000001000000000000000001000000000000000001000000000000000001000000000000000001"
.data "#descriptors", at=0x4000d600
  .hex "00000000000000000000000000000000000000000000000000060000010000000000000000000000010000000000000000000000010000000000000000000000"
  .hex "00000000000000000000000000000000000000000000000000040000010000000000000000000000010000000000000000000000010000000000000000000000"
  .hex "00000000000000000000000000000000000000000000000040000000010000000000000000000000010000000000000000000000010000000000000000000000"
  .hex "00000000000000000000000000000000000000000000000000120000010000000000000000000000010000000000000000000000010000000000000000000000"
  .hex "00000000000000000000000000000000000000000000000000020000010000000000000000000000010000000000000000000000010000000000000000000000"
.tapped "image.u8", 4096
.tapped "conv#11", 4096
.tapped "conv#4", 8192
.tapped "features.u8#14", 8192
.tapped "features", 32768
.tap 0, 0, 0, 1, 16384, 0, 384
.tap 0, 0, 1, 1, 16768, 384, 384
.tap 0, 0, 2, 1, 17152, 768, 384
.tap 0, 0, 0, 2, 17536, 1152, 384
.tap 0, 0, 1, 2, 17920, 1536, 384
.tap 0, 0, 2, 2, 18304, 1920, 384
.tap 0, 0, 0, 3, 18688, 2304, 384
.tap 0, 0, 1, 3, 19072, 2688, 384
.tap 0, 0, 2, 3, 19456, 3072, 384
.tap 0, 0, 0, 4, 19840, 3456, 384
.tap 0, 0, 1, 4, 20224, 3840, 256
.tap 1, 0, 3, 1, 20480, 0, 1024
.tap 1, 0, 3, 2, 21504, 1024, 1024
.tap 1, 0, 3, 3, 22528, 2048, 1024
.tap 1, 0, 3, 4, 23552, 3072, 1024
.tap 2, 0, 3, 5, 0, 0, 1024
.tap 2, 0, 3, 6, 1024, 1024, 1024
.tap 2, 0, 3, 7, 2048, 2048, 1024
.tap 2, 0, 3, 8, 3072, 3072, 1024
.tap 2, 0, 3, 9, 4096, 4096, 1024
.tap 2, 0, 3, 10, 5120, 5120, 1024
.tap 2, 0, 3, 11, 6144, 6144, 1024
.tap 2, 0, 3, 12, 7168, 7168, 1024
.tap 3, 0, 3, 13, 8192, 0, 2048
.tap 3, 0, 3, 14, 10240, 2048, 2048
.tap 3, 0, 3, 15, 12288, 4096, 2048
.tap 3, 0, 3, 16, 14336, 6144, 2048
.tap 4, 0, 0, 5, 31360, 0, 1024
.tap 4, 0, 1, 5, 32384, 1024, 1024
.tap 4, 0, 2, 4, 33408, 2048, 1024
.tap 4, 0, 0, 6, 34432, 3072, 1024
.tap 4, 0, 1, 6, 35456, 4096, 1024
.tap 4, 0, 2, 5, 36480, 5120, 1024
.tap 4, 0, 0, 7, 31360, 6144, 1024
.tap 4, 0, 1, 7, 32384, 7168, 1024
.tap 4, 0, 2, 6, 33408, 8192, 1024
.tap 4, 0, 0, 8, 34432, 9216, 1024
.tap 4, 0, 1, 8, 35456, 10240, 1024
.tap 4, 0, 2, 7, 36480, 11264, 1024
.tap 4, 0, 0, 9, 31360, 12288, 1024
.tap 4, 0, 1, 9, 32384, 13312, 1024
.tap 4, 0, 2, 8, 33408, 14336, 1024
.tap 4, 0, 0, 10, 34432, 15360, 1024
.tap 4, 0, 1, 10, 35456, 16384, 1024
.tap 4, 0, 2, 9, 36480, 17408, 1024
.tap 4, 0, 0, 11, 31360, 18432, 1024
.tap 4, 0, 1, 11, 32384, 19456, 1024
.tap 4, 0, 2, 10, 33408, 20480, 1024
.tap 4, 0, 0, 12, 34432, 21504, 1024
.tap 4, 0, 1, 12, 35456, 22528, 1024
.tap 4, 0, 2, 11, 36480, 23552, 1024
.tap 4, 0, 0, 13, 31360, 24576, 1024
.tap 4, 0, 1, 13, 32384, 25600, 1024
.tap 4, 0, 2, 12, 33408, 26624, 1024
.tap 4, 0, 0, 14, 34432, 27648, 1024
.tap 4, 0, 1, 14, 35456, 28672, 1024
.tap 4, 0, 2, 13, 36480, 29696, 1024
.tap 4, 0, 0, 15, 31360, 30720, 1024
.tap 4, 0, 1, 15, 32384, 31744, 1024
