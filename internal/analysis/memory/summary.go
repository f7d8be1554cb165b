package memory

import (
	"slices"

	"corewalk/internal/model"
)

// Outside the heap, a part is named first from leadSize on, if it is one of so many shares of the whole.
// From causeSize and causeShare on it is out of proportion. Healthy servers have up to a third in class metadata.
const (
	leadSize, leadShare                  = 32 << 20, 4
	causeSize, causeShare, metadataShare = 64 << 20, 3, 2
)

// has reports whether a part, with its swap and without what can be dropped, has a size and one of so many shares of the whole.
func (a *Account) has(part *Part, size, shares int64) bool {
	return a.isShare(part.weight(), size, shares)
}

func (a *Account) isShare(bytes, least, shares int64) bool {
	return bytes >= max(least, (a.Occupied()+a.Swap)/shares)
}

// lead returns the largest of the parts that no limit of a runtime bounds, if it is large. Otherwise it returns nil.
func (a *Account) lead() (lead *Part) {
	unbounded := []model.MemoryKind{model.MemoryMetadata, model.MemoryStacks, model.MemoryMallocUsed, model.MemoryMallocFree, model.MemoryOther}
	for i := range a.Parts {
		part := &a.Parts[i]
		if (slices.Contains(unbounded, part.Kind) || part.knowsDroppable) && a.has(part, leadSize, leadShare) && (lead == nil || part.weight() > lead.weight()) {
			lead = part
		}
	}
	return lead
}

func (a *Account) cause() model.MemoryKind {
	const manyChunks = 100
	lead := a.lead()
	switch native := a.Part(model.MemoryHeap) == nil; {
	case lead == nil || !a.has(lead, causeSize, causeShare):
		return ""
	case lead.Kind == model.MemoryMetadata && !a.has(lead, causeSize, metadataShare):
		return ""
	// A native program has to keep its data somewhere. Only a great many chunks of one size look like a leak.
	case native && lead.Kind == model.MemoryOther, native && lead.Kind == model.MemoryFiles && !lead.mostlyShared(),
		native && lead.Kind == model.MemoryMallocUsed && (lead.main().Size == 0 || lead.main().Count < manyChunks):
		return ""
	}
	return lead.Kind
}

// main returns the item that is most of a part, or else an empty one.
func (p *Part) main() Item {
	if len(p.Items) > 0 && 2*p.Items[0].Resident > p.Resident {
		return p.Items[0]
	}
	return Item{}
}

// Conclude sets the Summary. It is called again by whoever changes the Facts or Items of a part.
func (a *Account) Conclude() {
	size := model.ByteSize
	a.Summary = size(a.Occupied()) + " resident"
	switch {
	case a.Basis != model.ResidencyMeasured:
		a.Summary = "At least " + a.Summary
	case a.Occupied() < a.Resident-a.Resident/100:
		a.Summary += " (" + size(a.Resident) + " as top counts it)"
	}
	if a.Swap > 0 {
		a.Summary += " and " + size(a.Swap) + " in swap"
	}
	if a.Cgroup != nil {
		a.Summary += ", of the container's " + size(a.Cgroup.Ceiling())
	}
	largest := slices.IndexFunc(a.Parts, func(part Part) bool { return part.Kind != model.MemoryRepeated })
	switch lead, heap := a.lead(), a.Part(model.MemoryHeap); {
	case a.othersFillContainer():
		a.Summary += ": " + size(a.Cgroup.Used-a.Cgroup.Cache-a.Occupied()) + " or more of that is not this process's, but other processes', tmpfs or the kernel's"
	case lead != nil && heap != nil:
		a.Summary += ": " + lead.leadPhrase() + "; the " + heap.Title + " has " + size(heap.Resident+heap.Swap)
	case lead != nil:
		a.Summary += ": " + lead.leadPhrase()
	case largest >= 0:
		a.Summary += ": " + a.Parts[largest].phrase() + a.reassurance()
	}
}

// reassurance is for an account with no lead. A lower bound can't give it, nor can a container that is nearly full.
func (a *Account) reassurance() string {
	switch {
	case a.Basis != model.ResidencyMeasured || a.containerIsNearlyFull():
		return ""
	case a.Part(model.MemoryHeap) != nil:
		return "; nothing outside the heap stands out"
	default:
		return "; nothing stands out"
	}
}

func (a *Account) containerIsNearlyFull() bool {
	return a.Cgroup != nil && a.Cgroup.Held() >= a.Cgroup.Ceiling()/10*9
}

func (p *Part) leadPhrase() string {
	if p.Kind == model.MemoryFiles {
		return p.keptFilesPhrase()
	}
	return p.phrase()
}

// othersFillContainer reports whether the container is nearly full, and mostly of what is not this process.
func (a *Account) othersFillContainer() bool {
	return a.containerIsNearlyFull() && a.Cgroup.Held() > 2*a.Occupied()
}

// phrase says how large a part is, and what is in it.
func (p *Part) phrase() string {
	text := model.ByteSize(p.Resident+p.Swap) + " is "
	switch p.Kind {
	case model.MemoryHeap, model.MemoryCollector:
		text += "the " + p.Title
	case model.MemoryMallocUsed:
		text += "in use from malloc"
	case model.MemoryMallocFree:
		text += "freed, but kept by malloc"
	case model.MemoryOther:
		text += "other anonymous memory"
	default:
		text += p.Title
	}
	switch main := p.main(); {
	case main.Name != "" && (p.Facts == "" || main.Count > 0 && p.Kind != model.MemoryOther && !p.hasOwnedFiles()):
		return text + " (mostly " + main.Name + ")"
	case p.Facts != "":
		return text + " (" + p.Facts + ")"
	default:
		return text
	}
}
