// Copies `count` bytes. A work-item takes one word of dst.

#in src: uint8
#out dst: uint32
#values src_start: u32, dst_start: u32, count: u32

fn Main(group: vec2i) {
  let first = 4u * u32(item);
  if (first + 4u <= args.dst_start || first >= args.dst_start + args.count) { return; }
  var word = dst_Load(item);
  unroll (lane < 4) {
    let i = first + lane - args.dst_start;
    if (i < args.count) { word = insertBits(word, src_Load(i32(args.src_start + i)), 8 * lane, 8); }
  }
  dst_Store(item, word);
}
