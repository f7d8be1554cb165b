package loader

import (
	"fmt"

	"corewalk/internal/mem"
	"corewalk/internal/model"
	"corewalk/internal/vm/mono/layout"
)

// PoolBytes returns the size of the memory pool of a domain or an image, which holds its classes, methods and vtables.
// It is the first of the record's fields that proves to be a pool.
func (l *Loader) PoolBytes(record mem.Addr) (int64, error) {
	const mostFields = 48
	r := l.Memory.Reader()
	for i := range mem.Offset(mostFields) {
		if pool := r.Ptr(record.Add(i * word)); layout.MayPoint(pool) {
			if bytes, isPool := poolBytes(l.Memory.Search().Reader(), pool); isPool {
				return bytes, nil
			}
		}
	}
	r.Fail(model.WithFix(fmt.Errorf("the memory pool of the record at %v was not found", record), layout.FixUnknownBuild))
	return 0, r.Err()
}

// poolBytes reads a list of blocks, each of which begins with the next one and its own size. The first also has the
// two ends of the free room, and the sum of the sizes.
func poolBytes(r *mem.Reader, pool mem.Addr) (bytes int64, isPool bool) {
	const sizeAt, freeAt, endAt, sumAt, header = word, 2 * word, 3 * word, 4 * word, 5 * word
	free, end, sum := r.Ptr(pool.Add(freeAt)), r.Ptr(pool.Add(endAt)), int64(r.U32(pool.Add(sumAt)))
	hasRoom := false
	for block := pool; block != 0 && bytes <= sum; block = r.Ptr(block) {
		size := mem.Offset(r.U32(block.Add(sizeAt)))
		if size < header {
			return 0, false
		}
		bytes, hasRoom = bytes+int64(size), hasRoom || block < free && free <= end && end == block.Add(size)
	}
	return bytes, bytes == sum && hasRoom && r.Err() == nil
}
