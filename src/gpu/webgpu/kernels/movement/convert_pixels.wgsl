// Moves an image from any layout and precision to any other.

#include pixel_grid

#in src
#out dst
#values src_view: View, dst_view: View, grid: Grid

fn Pixel(at: vec4i) -> dst_Quad { return src_LoadPixel(args.src_view, at); }
