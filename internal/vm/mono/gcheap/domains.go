package gcheap

import (
	"cmp"
	"context"
	"encoding/binary"
	"fmt"

	"corewalk/internal/heap"
	"corewalk/internal/lang/csharp"
	"corewalk/internal/mem"
	"corewalk/internal/memo"
	"corewalk/internal/model"
	"corewalk/internal/vm/mono/loader"
)

// Loaded implements heap.Loading.
func (o *objects) Loaded(ctx context.Context, progress model.Progress) (*heap.Loaded, error) {
	amounts, err := o.amountsByDomain(ctx, progress)
	if err != nil {
		return nil, err
	}
	loaded, assemblies := &heap.Loaded{}, map[*loader.Image]heap.Assembly{}
	poolBytes := func(record mem.Addr) int64 {
		bytes, err := o.loader.PoolBytes(record)
		loaded.MetadataErr = cmp.Or(loaded.MetadataErr, err)
		return bytes
	}
	for _, domain := range o.loader.Domains() {
		described := heap.Domain{ID: domain.ID, Address: domain.Addr, Objects: amounts[domain.Addr], Metadata: poolBytes(domain.Addr)}
		described.Name, err = o.loader.DomainName(domain)
		o.gaps.Add(fmt.Sprintf("the name of domain %d", domain.ID), err)
		images, err := o.loader.Assemblies(domain)
		o.gaps.Add(fmt.Sprintf("some assemblies of domain %d", domain.ID), err)
		for _, image := range images {
			described.Assemblies = append(described.Assemblies, memo.Get(assemblies, image, func() heap.Assembly { return o.assembly(image, poolBytes(image.Addr)) }))
		}
		loaded.Domains = append(loaded.Domains, described)
	}
	return loaded, nil
}

func (o *objects) assembly(image *loader.Image, poolBytes int64) heap.Assembly {
	name := o.loader.ModuleName(image)
	described := heap.Assembly{Name: name, Address: image.Addr, Metadata: poolBytes, InMemory: image.Dynamic() || !o.loader.Files.IsMapped(image)}
	described.Library = csharp.IsFrameworkAssembly(name, image.Path)
	if described.InMemory {
		described.Metadata += int64(image.Data.Size())
	}
	return described
}

// vtableCounter counts objects by their vtables. A class has one in each domain.
type vtableCounter struct {
	headers *heap.Window
	amounts map[mem.Addr]*heap.Amount
}

func (c *vtableCounter) Begin(int) {}

func (c *vtableCounter) Consume(objects []heap.Object, _ []heap.Reference) {
	for _, object := range objects {
		if header := c.headers.At(object.Addr, int(word)); header != nil {
			vtable := mem.Addr(binary.LittleEndian.Uint64(header)) &^ loader.VTableTags
			memo.Get(c.amounts, vtable, func() *heap.Amount { return &heap.Amount{} }).Add(heap.Amount{Count: 1, Bytes: int64(object.Size)})
		}
	}
}

func (o *objects) amountsByDomain(ctx context.Context, progress model.Progress) (map[mem.Addr]heap.Amount, error) {
	counters, lost, err := heap.Walk(ctx, o, heap.Pass{Step: "Counting objects", Progress: progress}, func() *vtableCounter {
		return &vtableCounter{o.newWindow(), map[mem.Addr]*heap.Amount{}}
	})
	o.gaps.Merge(lost.Gaps()...)
	r, amounts := o.Memory.Reader(), map[mem.Addr]heap.Amount{}
	for _, counter := range counters {
		for vtable, amount := range counter.amounts {
			domain := r.Ptr(vtable.Add(loader.VTableDomain))
			amount.Add(amounts[domain])
			amounts[domain] = *amount
		}
	}
	o.gaps.Add("the domains of some objects", r.Err())
	return amounts, err
}
