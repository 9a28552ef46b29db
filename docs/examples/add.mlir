func.func @main(%a: tensor<?x64xi32>, %b: tensor<1x64xi32>) -> tensor<?x64xi32> {
  %sum = tosa.add %a, %b : (tensor<?x64xi32>, tensor<1x64xi32>) -> tensor<?x64xi32>
  return %sum : tensor<?x64xi32>
}
