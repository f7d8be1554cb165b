package heapgraph

import "corewalk/internal/guard"

// pipeline runs two stages on two cores. The first fills a buffer and hands it over for an empty one, as often as
// it likes. The second is given the filled buffers in order.
func pipeline[Buffer any](buffers []Buffer, fill func(empty *Buffer, handOver func(*Buffer) *Buffer), drain func(*Buffer)) {
	filled, empty := make(chan *Buffer, len(buffers)), make(chan *Buffer, len(buffers))
	for i := range buffers {
		empty <- &buffers[i]
	}
	var stages guard.Group
	stages.Go(func() {
		defer close(filled)
		fill(<-empty, func(buffer *Buffer) *Buffer {
			filled <- buffer
			return <-empty
		})
	})
	stages.Go(func() {
		for buffer := range filled {
			drain(buffer)
			empty <- buffer
		}
	})
	stages.Wait()
}
