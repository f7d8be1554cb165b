package heapgraph

import "corewalk/internal/heap"

func (m *fakeHeap) NewContents() heap.Contents { return nil }
