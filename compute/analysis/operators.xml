<!--
  What PyTorch's operators must compute and move, from the shapes of their inputs. docs/extending.md has the form.
  Bytes are the least that can be moved: each input read once, and each output written once.
-->
<operators>
  <operator unit="matrix" flops="2 * a * b_last + COALESCE($out if bias_bytes else 0, 0)"
            bytes="a_bytes + b_bytes + COALESCE(bias_bytes, 0) + $out * a_width">
    <variable name="out" expr="a / a_last * b_last"/>
    <form names="aten::mm aten::bmm" inputs="a b"/>
    <form names="aten::addmm aten::addmm_ aten::baddbmm aten::baddbmm_ aten::_addmm_activation" inputs="bias a b"/>
  </operator>
  <!-- The type of the result is not recorded. It is taken to have 16 bits, and 32 for integers. -->
  <operator unit="matrix" flops="2 * a * b_last" bytes="a_bytes + b_bytes + a / a_last * b_last * 2">
    <form names="aten::_scaled_mm" inputs="a b"/>
  </operator>
  <operator unit="matrix" flops="2 * a * b_last" bytes="a_bytes + b_bytes + a / a_last * b_last * 4">
    <form names="aten::_int_mm" inputs="a b"/>
  </operator>
  <operator flops="2 * a" bytes="$input_bytes + a / a_last * a_width">
    <form names="aten::mv aten::dot" inputs="a b"/>
    <form names="aten::addmv aten::addmv_" inputs="bias a b"/>
  </operator>

  <!-- Attention over batch, sequence, head and feature. A causal mask halves the work. -->
  <operator family="attention" unit="matrix" flops="2 * $scores * (q_last + v_last)"
            bytes="q_bytes + k_bytes + v_bytes + q_bytes / q_last * v_last">
    <variable name="keys" expr="k[1] if k_rank == 4 else None"/>
    <variable name="scores" expr="q / q_last * $keys / (2 if causal and q[1] == $keys else 1)"/>
    <form names="aten::_flash_attention_forward" inputs="q k v _ _ _ _ _ causal"/>
    <form names="aten::_efficient_attention_forward" inputs="q k v _ _ _ _ _ _ causal"/>
    <form names="flash_attn::_flash_attn_forward" inputs="q k v _ _ causal"/>
  </operator>
  <operator family="attention backward" unit="matrix" flops="2 * $scores * (3 * q_last + 2 * v_last)"
            bytes="2 * (q_bytes + k_bytes + v_bytes + grad_bytes)">
    <variable name="keys" expr="k[1] if k_rank == 4 else None"/>
    <variable name="scores" expr="q / q_last * $keys / (2 if causal and q[1] == $keys else 1)"/>
    <form names="aten::_flash_attention_backward" inputs="grad q k v _ _ _ _ _ _ _ causal"/>
    <form names="aten::_efficient_attention_backward" inputs="grad q k v _ _ _ _ _ _ _ _ _ _ causal"/>
    <form names="flash_attn::_flash_attn_backward" inputs="grad q k v _ _ _ _ _ _ _ causal"/>
  </operator>
  <!-- The same with the heads before the sequence. -->
  <operator family="attention" unit="matrix" flops="2 * $scores * (q_last + v_last)"
            bytes="q_bytes + k_bytes + v_bytes + q_bytes / q_last * v_last">
    <variable name="keys" expr="k[2] if k_rank == 4 else None"/>
    <variable name="scores" expr="q / q_last * $keys / (2 if causal and q[2] == $keys else 1)"/>
    <form names="aten::_cudnn_attention_forward" inputs="q k v _ _ _ _ _ _ _ causal"/>
    <form names="aten::_scaled_dot_product_flash_attention" inputs="q k v _ causal"/>
    <form names="aten::_scaled_dot_product_cudnn_attention aten::_scaled_dot_product_efficient_attention" inputs="q k v _ _ _ causal"/>
  </operator>
  <operator family="attention backward" unit="matrix" flops="2 * $scores * (3 * q_last + 2 * v_last)"
            bytes="2 * (q_bytes + k_bytes + v_bytes + grad_bytes)">
    <variable name="keys" expr="k[2] if k_rank == 4 else None"/>
    <variable name="scores" expr="q / q_last * $keys / (2 if causal and q[2] == $keys else 1)"/>
    <form names="aten::_cudnn_attention_backward aten::_scaled_dot_product_cudnn_attention_backward" inputs="grad q k v _ _ _ _ _ _ _ _ _ _ causal"/>
  </operator>

  <operator family="convolution" unit="matrix" flops="2 * $out * w / w[0]" bytes="x_bytes + w_bytes + $out * x_width">
    <variable name="out" expr="x[0] * w[0]
              * (FLOOR((x[2] + 2 * padding[0] - dilation[0] * (w[2] - 1) - 1) / stride[0]) + 1)
              * (FLOOR((x[3] + 2 * padding[1] - dilation[1] * (w[3] - 1) - 1) / stride[1]) + 1 if x_rank > 3 else 1)
              * (FLOOR((x[4] + 2 * padding[2] - dilation[2] * (w[4] - 1) - 1) / stride[2]) + 1 if x_rank > 4 else 1)"/>
    <form names="aten::miopen_convolution aten::miopen_depthwise_convolution" inputs="x w _ padding stride dilation"/>
    <form names="aten::cudnn_convolution" inputs="x w padding stride dilation"/>
    <form names="aten::_conv_depthwise2d aten::conv_depthwise3d" inputs="x w _ _ stride padding dilation"/>
  </operator>
  <operator family="transposed convolution" unit="matrix" flops="2 * x * w / w[0]">
    <form names="aten::miopen_convolution_transpose aten::cudnn_convolution_transpose" inputs="x w"/>
  </operator>
  <!-- Only the gradients that the mask asks for are computed. -->
  <operator family="convolution backward" unit="matrix"
            flops="2 * (x if transposed else grad) * w / w[0] * (mask[0] + mask[1])"
            bytes="grad_bytes + (x_bytes + w_bytes) * (mask[0] + mask[1])">
    <form names="aten::convolution_backward" inputs="grad x w _ _ _ _ transposed _ _ mask"/>
  </operator>

  <operator family="batch norm" flops="5 * x" bytes="2 * x_bytes">
    <form names="aten::miopen_batch_norm aten::cudnn_batch_norm aten::native_batch_norm" inputs="x"/>
  </operator>
  <operator family="batch norm backward" flops="8 * x" bytes="3 * x_bytes">
    <form names="aten::miopen_batch_norm_backward aten::cudnn_batch_norm_backward aten::native_batch_norm_backward" inputs="x"/>
  </operator>
  <operator flops="5 * x" bytes="$input_bytes + x_bytes">
    <form names="aten::native_layer_norm" inputs="x _ w b"/>
    <form names="aten::_fused_rms_norm" inputs="x _ w"/>
    <form names="aten::native_group_norm aten::_softmax aten::_log_softmax" inputs="x"/>
  </operator>
  <operator flops="8 * x" bytes="grad_bytes + 2 * x_bytes">
    <form names="aten::native_layer_norm_backward aten::_fused_rms_norm_backward aten::native_group_norm_backward
                 aten::_softmax_backward_data aten::_log_softmax_backward_data" inputs="grad x"/>
  </operator>

  <!-- Elementwise operators count one operation for each result, whatever it takes. -->
  <operator flops="$elements" bytes="$input_bytes + $elements * $width">
    <form names="aten::abs aten::abs_ aten::neg aten::neg_ aten::exp aten::exp_ aten::log aten::log_ aten::sqrt
                 aten::sqrt_ aten::rsqrt aten::rsqrt_ aten::reciprocal aten::reciprocal_ aten::sin aten::sin_
                 aten::cos aten::cos_ aten::tanh aten::tanh_ aten::sigmoid aten::sigmoid_ aten::erf aten::erf_
                 aten::relu aten::relu_ aten::gelu aten::gelu_ aten::silu aten::silu_ aten::leaky_relu
                 aten::leaky_relu_ aten::hardtanh aten::hardtanh_ aten::hardswish aten::hardswish_ aten::clamp
                 aten::clamp_ aten::clamp_min aten::clamp_min_ aten::clamp_max aten::clamp_max_ aten::threshold
                 aten::threshold_" inputs="x"/>
    <form names="aten::add aten::add_ aten::sub aten::sub_ aten::mul aten::mul_ aten::div aten::div_ aten::pow
                 aten::pow_ aten::masked_fill aten::masked_fill_ aten::rsub aten::maximum aten::minimum
                 aten::threshold_backward aten::gelu_backward aten::silu_backward aten::tanh_backward
                 aten::sigmoid_backward aten::hardtanh_backward aten::leaky_relu_backward
                 aten::native_dropout_backward" inputs="x y"/>
    <form names="aten::addcmul aten::addcmul_ aten::addcdiv aten::addcdiv_ aten::lerp aten::lerp_ aten::where" inputs="x y z"/>
  </operator>
  <operator flops="$elements" bytes="$input_bytes + $elements">
    <form names="aten::eq aten::ne aten::lt aten::le aten::gt aten::ge aten::logical_and aten::logical_or" inputs="x y"/>
  </operator>
  <operator flops="x" bytes="2 * x_bytes + x">
    <form names="aten::native_dropout" inputs="x"/>
  </operator>
  <!-- The result of a reduction is left out. -->
  <operator flops="x" bytes="x_bytes">
    <form names="aten::sum aten::mean aten::prod aten::amax aten::amin aten::argmax aten::argmin aten::all aten::any
                 aten::var aten::std aten::norm aten::linalg_vector_norm" inputs="x"/>
  </operator>
  <operator flops="0" bytes="$input_bytes">
    <form names="aten::copy_" inputs="to from"/>
    <form names="aten::fill_ aten::zero_" inputs="to"/>
  </operator>

  <!-- The dense rates that NVIDIA publishes, in GFLOP/s. AMD's GPUs are in metrics/definitions/products.xml. -->
  <gpu name="NVIDIA H200" memory-gb-per-s="4800" vector_fp32="67000" matrix_fp64="67000" tf32="494700"
       matrix_fp16="989400" matrix_bf16="989400" matrix_fp8="1978900" matrix_int8="1978900"/>
  <gpu name="NVIDIA H100 80GB HBM3" memory-gb-per-s="3350" vector_fp32="67000" matrix_fp64="67000" tf32="494700"
       matrix_fp16="989400" matrix_bf16="989400" matrix_fp8="1978900" matrix_int8="1978900"/>
  <gpu name="NVIDIA H100 PCIe" memory-gb-per-s="2000" vector_fp32="51000" matrix_fp64="51000" tf32="378000"
       matrix_fp16="756000" matrix_bf16="756000" matrix_fp8="1513000" matrix_int8="1513000"/>
  <gpu name="NVIDIA A100-SXM4-80GB" memory-gb-per-s="2039" vector_fp32="19500" matrix_fp64="19500" tf32="156000"
       matrix_fp16="312000" matrix_bf16="312000" matrix_int8="624000"/>
  <gpu name="NVIDIA A100-SXM4-40GB" memory-gb-per-s="1555" vector_fp32="19500" matrix_fp64="19500" tf32="156000"
       matrix_fp16="312000" matrix_bf16="312000" matrix_int8="624000"/>
</operators>
