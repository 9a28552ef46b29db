# Compiles as Qualcomm's QNN is seen to.
#
# docs/toolchains.md has the evidence for each key, and docs/silicon.md the fit.
version: 1
fuses_only_clamps: 1
pads_products: 1
widens_decoder_head: 1

dispatch_cycles: 600 # fitted
elementwise_packets: 5 # fitted
function_packets: 6 # fitted
channel_packets: 14 # fitted
sum_packets: 10 # fitted
norm_packets: 50 # fitted
float_softmax_packets: 28 # fitted
quantised_softmax_packets: 13 # fitted
stride_packets: 10 # fitted
copy_packets: 7 # fitted
transpose_packets: 74 # fitted
operand_packets: 26 # fitted
batched_operand_packets: 45 # fitted
group_slowdown: 0.6 # fitted
