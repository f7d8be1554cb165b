package lang

import "sort"

// Piece is Len items in an array, from the element First on, which go round its end.
type Piece struct {
	Array      Object
	First, Len int
}

// Joined returns the list of the items in some pieces. Read finds the item in an element.
func Joined(pieces []Piece, read func(element Object) Object) Collection {
	ends, rings, length := make([]int, len(pieces)), make([]int, len(pieces)), 0
	for i, piece := range pieces {
		rings[i] = piece.Array.Len()
		if piece.Array.Require(piece.Len >= 0 && piece.Len <= rings[i]); piece.Array.Failed() {
			return Of()
		}
		length += piece.Len
		ends[i] = length
	}
	return Indexed(length, func(index int) Object {
		i := sort.SearchInts(ends, index+1)
		piece := pieces[i]
		return read(piece.Array.At((piece.First + piece.Len - (ends[i] - index)) % rings[i]))
	})
}

// PieceLabel is IndexLabel for an element of an array among some pieces, which may still hold an item that was taken.
func (o Object) PieceLabel(pieces []Piece, array Object, element int) string {
	before := 0
	for _, piece := range pieces {
		if length := piece.Array.Len(); piece.Array.Same(array) && length > 0 {
			if place := (element - piece.First + length) % length; place < piece.Len {
				return o.IndexLabel(before + place)
			}
		}
		before += piece.Len
	}
	return o.label("taken", nil)
}
