package code

import "corewalk/internal/mem"

// withoutPadding cuts a method's scope records where the last one ends. From JDK 23 they lie in a block
// from malloc, whose padding can hold a piece of any earlier data, and that must not get into a pack.
func (c *Cache) withoutPadding(scopes mem.Range, sites []byte) mem.Range {
	const numbersInRecord = 6
	var last, lastObjects mem.Offset
	for size := int(c.site.Size); len(sites) >= size; sites = sites[size:] {
		last = max(last, mem.Offset(c.memory.Order.Uint32(sites[c.site.Scope:])))
		lastObjects = max(lastObjects, mem.Offset(c.memory.Order.Uint32(sites[c.site.Objects:])))
	}
	if last >= scopes.Size() || lastObjects >= last {
		return scopes
	}
	record := c.meta.Stream(c.memory.Peek(mem.Range{Start: scopes.Start.Add(last), End: scopes.End}))
	for range numbersInRecord {
		record.Uint()
	}
	// In JDK 27 a count of references follows the padding.
	if end := scopes.Start.Add(last + mem.Offset(record.Pos())); record.Err() == nil && scopes.End.Sub(end) < 2*c.memory.WordSize {
		scopes.End = end
	}
	return scopes
}
