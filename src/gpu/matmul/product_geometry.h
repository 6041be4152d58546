// The sizes and strides of a product, as the host passes them. Kernels in a dialect of C include
// it.
//
// Every product is a batch of matrix products, its parts: the matrices of a MatMul, the groups of a
// convolution, or the groups and output phases of a transposed one. A row is an output pixel and a
// column an output channel. Four neighbouring channels are a slice. The sum runs over units, each
// one slice of the data at one tap of the window.

// Divides numbers below 2^31 by `value` with a multiplication and a shift.
typedef struct {
  int value;
  unsigned int multiplier;
  int shift;
} Divisor;

// A distance in a tensor: texels in a texture, or `x` elements in a buffer.
typedef struct {
  int x, y;
} Step;

typedef struct {
  int x, y, z;
} Axes;

// How far apart the things named here lie in an activation.
typedef struct {
  Step pixel, line, plane, image, slice, part;
  int channel;  // Within a slice.
} View;

// The same for weights.
typedef struct {
  Step column_slice, tap, channel, part;
  int column;  // Within a slice.
} WeightView;

typedef struct {
  int rows, columns, channels;  // Of one part.
  int column_slices;            // To store, with those that are only padding.
  int taps, units;
  Divisor slices;  // Of the data.

  // Work-groups, columns first; then the lanes of a work-group, if the kernel leaves them open.
  Divisor column_tiles, row_tiles;
  int row_lanes_log2, split_log2, column_lanes_log2;

  // Rows count through a grid of pixels, and taps through a window.
  Divisor grid_x, grid_y, grid_z, window_x, window_y;
  Axes extent, stride, origin, dilation;

  View data, output, residual;
  WeightView weights;

  float low, high;
  float sum_factor;  // Undoes the scale of packed weights.
  int has_bias, has_residual;
  int part_columns;  // How many bias and scale values a part advances.

  // A part's number has three inner digits, and an outer one that the views' `part` goes with.
  int parts;
  Divisor part_x, part_y, part_z;
  Axes data_parts, weight_parts;

  // Quantised operands. A count is 0 if the operand is absent, and 1 if the columns share it.
  int has_data_zero, weight_zeros, scales;

  // A transposed convolution. Its inner digits are the phases of the output.
  Axes full_window, full_dilation, tap_step, output_origin, output_extent;

  // The further operands of a quantised product's activation: its scales and zero points.
  float numbers[16];
} Geometry;
