package csharp

import "corewalk/internal/lang"

// queuePieces reads the segments of a ConcurrentQueue. Their counters only grow, and may overflow.
func queuePieces(o lang.Object) (pieces []lang.Piece) {
	for segment := range o.Field("head").Chain("nextsegment") {
		slots, ends := segment.Field("slots"), segment.Field("headandtail")
		head, length := ends.Int("head"), slots.Len()
		count := int(int32(ends.Int("tail") - head))
		if count > length { // a segment that takes no more has twice its length added to its tail
			count -= 2 * length
		}
		piece := lang.Piece{Array: slots, First: int(head & segment.Int("slotsmask")), Len: count}
		if count > 0 { // a thread takes a place before it writes the item, and then numbers the slot
			last := int32(head) + int32(count) - 1
			o.Require(slots.At(int(last)&(length-1)).Int("sequencenumber") == int64(last+1))
		}
		pieces = append(pieces, piece)
	}
	return pieces
}

// bagPieces reads the queues of a ConcurrentBag, which has one for each thread that has added to it.
func bagPieces(o lang.Object) (pieces []lang.Piece) {
	for queue := range o.Field("workstealingqueues").Chain("nextqueue") {
		pieces = append(pieces, bagQueuePieces(queue)...)
	}
	return pieces
}

func bagQueuePieces(o lang.Object) []lang.Piece {
	head := o.Int("headindex")
	return []lang.Piece{{Array: o.Field("array"), First: int(head & o.Int("mask")), Len: int(int32(o.Int("tailindex") - head))}}
}

func concurrentQueue(o lang.Object) lang.Collection {
	return lang.Joined(queuePieces(o), func(slot lang.Object) lang.Object { return slot.Field("item") })
}

func inPieces(pieces func(lang.Object) []lang.Piece) lang.Class {
	return lang.Class{Items: func(o lang.Object) lang.Collection {
		return lang.Joined(pieces(o), func(item lang.Object) lang.Object { return item })
	}}
}

func concurrentStack(o lang.Object) lang.Collection {
	nodes, count := o.Field("head").Chain("next").Counted(o)
	return nodes.List(count, "value")
}
