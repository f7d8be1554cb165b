package heapgraph

import (
	"slices"

	"corewalk/internal/heap"
)

// Every heap has a largest holder. In a healthy one that is small, as the runtime's own tables are, or has only a
// modest share: classes, strings and a program's working set spread over many objects of a few classes.
const (
	// LeastBlamed is more bytes than any of the runtime's own structures take. A suspect stands out with that and one of the shares.
	LeastBlamed = 2 << 20
	// blamedShare is for one object, or for objects that keep class loaders alive, and groupBlamedShare for the suspects of a class together.
	blamedShare      = 0.1
	groupBlamedShare = 0.25
	// Whatever has hugeBytes stands out, and so does a dominant suspect with half of LeastBlamed.
	hugeBytes = 256 << 20
	// SeveralLoaders of one class are worth a mention.
	SeveralLoaders = 3
	// CrampedShare is where a collector with generations may give up: Parallel keeps two ninths of the heap to copy into.
	CrampedShare = 0.75
	// hidingShare of the heap may have a suspect in it, if the walk lacks something and finds no path to that much.
	hidingShare = 0.1
)

// Conclusion says what to make of a heap's suspects.
type Conclusion uint8

// The conclusions. With all but the first, the suspects are only the largest holders.
const (
	SuspectStandsOut Conclusion = iota
	NothingStandsOut
	// HeapIsFull is for a heap in which nothing stands out, but that is near its limit.
	HeapIsFull
	// TooMuchIsLost is for one in which nothing stands out of what could be read.
	TooMuchIsLost
)

// Conclusion needs the Gaps of the graph to be among those of the leaks.
func (l *Leaks) Conclusion(whole heap.Summary) Conclusion {
	all := whole.Bytes + whole.NotWalked
	switch {
	case l.StandsOut:
		return SuspectStandsOut
	case len(l.Gaps) > 0 && float64(all-l.Reachable.Bytes) >= hidingShare*float64(all):
		return TooMuchIsLost
	case whole.Max > 0 && float64(l.Reachable.Bytes) >= CrampedShare*float64(whole.Max):
		return HeapIsFull
	default:
		return NothingStandsOut
	}
}

// standsOut weighs all suspects, of which the first are described.
func (g *Graph) standsOut(all []suspect, described []Suspect, reachable int64) bool {
	has := func(bytes int64, share float64) bool {
		return bytes >= LeastBlamed && float64(bytes) >= share*float64(reachable) || bytes >= hugeBytes || 2*bytes >= LeastBlamed && 2*bytes > reachable
	}
	ofClass := map[string]int64{}
	for _, s := range all {
		name := g.classes[s.class].Name
		if ofClass[name] += int64(s.retained); has(ofClass[name], groupBlamedShare) || len(s.members) == 1 && has(int64(s.retained), blamedShare) {
			return true
		}
	}
	return slices.ContainsFunc(described, func(s Suspect) bool {
		keepsLoaders := len(s.Loaders) > 0 && s.Loaders[0].Count >= SeveralLoaders
		return keepsLoaders && has(s.Retained.Bytes, blamedShare) || s.Outliers != nil && has(int64(s.Outliers.Retained), ownShare)
	})
}
