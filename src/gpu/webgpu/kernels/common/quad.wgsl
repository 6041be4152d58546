// Up to four neighbours in a row-major matrix.
struct Quad {
  row: i32,
  column: i32,
  index: i32,  // Of its first element.
  count: i32,  // The elements from there to the end of the row.
}

fn OwnQuad(columns: i32) -> Quad {
  var row = item;
  let column = 4 * TakeDigit(&row, (columns + 3) >> 2);
  return Quad(row, column, row * columns + column, columns - column);
}
