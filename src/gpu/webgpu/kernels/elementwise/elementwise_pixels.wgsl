// dst = Apply(x0, x1, ...), for images.

#include pixel_grid

#for i < INPUT_COUNT
#in x${i}
#values x${i}_view: View

// The view repeats an input along n, y and x. A lone channel is repeated here.
fn Operand${i}(at: vec4i) -> x${i}_Quad {
  let is_lone = args.x${i}_view.channels == 1;
  let pixel = x${i}_LoadPixel(args.x${i}_view, vec4i(at.xy, select(at.z, 0, is_lone), at.w));
  if (is_lone) { return x${i}_Quad(pixel[0], pixel[0], pixel[0], pixel[0]); }
  return pixel;
}
#end
#out dst
#values dst_view: View, grid: Grid

fn Pixel(at: vec4i) -> dst_Quad {
  return Apply4(
#for i < INPUT_COUNT
      Operand${i}(at),
#end
  );
}
