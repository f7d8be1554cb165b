package code

import (
	"cmp"
	"fmt"
	"iter"
	"sort"

	"corewalk/internal/mem"
	"corewalk/internal/vm/hotspot/meta"
)

type siteLayout struct {
	Size    mem.Offset `vm:"sizeof PcDesc"`
	PC      mem.Offset `vm:"PcDesc::_pc_offset"`
	Scope   mem.Offset `vm:"PcDesc::_scope_decode_offset"`
	Objects mem.Offset `vm:"PcDesc::_obj_decode_offset"`
}

// ScopeOffset is a position in a compiled method's scope records. Zero stands for none.
type ScopeOffset uint32

// Site is a pc at which the compiler recorded what the code is doing (a PcDesc): the return
// address of a call, a safepoint poll, an implicit null check, or the end of a run of other code.
type Site struct {
	PC    mem.Addr
	Scope ScopeOffset
	// Objects lists the objects that escape analysis removed.
	Objects ScopeOffset
}

// Scope is one Java call at a site. Inlining gives a site several.
type Scope struct {
	meta.Position
	Locals, Expressions, Monitors ScopeOffset
}

// maxInlining is far above any compiler's depth.
const maxInlining = 1000

// SiteAt returns the site at exactly pc.
func (c *Cache) SiteAt(blob *Blob, pc mem.Addr) (Site, bool) {
	site, ok := c.SiteFrom(blob, pc)
	return site, ok && site.PC == pc
}

// SiteFrom returns the first site at or after pc. A site also describes the code that leads up to it.
func (c *Cache) SiteFrom(blob *Blob, pc mem.Addr) (Site, bool) {
	count := len(blob.Compiled.sites) / int(c.site.Size)
	first := sort.Search(count, func(i int) bool { return c.siteNumber(blob, i).PC >= pc })
	// The table starts and ends with sentinels, which have no scope.
	for i := first; i < count; i++ {
		if site := c.siteNumber(blob, i); site.Scope != 0 {
			return site, true
		}
	}
	return Site{}, false
}

// Sites yields the sites of a compiled method in the order of their addresses.
func (c *Cache) Sites(blob *Blob) iter.Seq[Site] {
	return func(yield func(Site) bool) {
		for i := range len(blob.Compiled.sites) / int(c.site.Size) {
			if site := c.siteNumber(blob, i); site.Scope != 0 && !yield(site) {
				return
			}
		}
	}
}

func (c *Cache) siteNumber(blob *Blob, index int) Site {
	record := blob.Compiled.sites[index*int(c.site.Size):]
	order := c.memory.Order
	return Site{
		PC:      blob.Code.Start.Add(mem.Offset(int32(order.Uint32(record[c.site.PC:])))),
		Scope:   ScopeOffset(order.Uint32(record[c.site.Scope:])),
		Objects: ScopeOffset(order.Uint32(record[c.site.Objects:])),
	}
}

// Scopes returns the calls at a site, the innermost first. The last is the compiled method itself.
func (c *Cache) Scopes(blob *Blob, site Site) ([]Scope, error) {
	var scopes []Scope
	err := c.eachScope(blob, site, func(scope Scope, methodSlot mem.Addr) error {
		r := c.memory.Metadata().Reader()
		method, err := c.meta.Method(r.Ptr(methodSlot))
		scope.Method = method
		scopes = append(scopes, scope)
		return cmp.Or(r.Err(), err)
	})
	if err != nil {
		return nil, err
	}
	return scopes, nil
}

// eachScope visits the calls at a site. Each lacks its Method, and comes with the slot that points to it.
func (c *Cache) eachScope(blob *Blob, site Site, visit func(scope Scope, methodSlot mem.Addr) error) error {
	n := blob.Compiled
	s := c.meta.Stream(n.scopes)
	for at, depth := site.Scope, 0; at != 0; depth++ {
		s.MoveTo(int(at))
		at = ScopeOffset(s.Uint())
		methodSlot := n.metadata.Add(mem.Offset(s.Uint()-1) * c.memory.WordSize) // indices count from one
		scope := Scope{Position: meta.Position{BCI: int(int32(s.Uint())) + normalEntry}}
		scope.Locals, scope.Expressions, scope.Monitors = ScopeOffset(s.Uint()), ScopeOffset(s.Uint()), ScopeOffset(s.Uint())
		if depth == maxInlining {
			s.Fail(fmt.Errorf("more than %d inlined calls", maxInlining))
		}
		if s.Err() == nil {
			s.Fail(visit(scope, methodSlot))
		}
		if err := s.Err(); err != nil {
			return fmt.Errorf("scope records of %v at %v: %w", n.Method, site.PC, err)
		}
	}
	return nil
}
