package memory

import (
	"cmp"
	"fmt"
	"strings"

	"corewalk/internal/model"
)

// addOwners lists the owners of malloc's chunks among its items. A part of which one owner has most gets that one's advice.
func (l *ledger) addOwners(owners []model.NativeOwner) {
	for _, owner := range joinedByHolder(owners) {
		part := l.part(owner.Part)
		if owner.Part == model.MemoryMallocUsed {
			part.Items = append(part.Items, ownerItem(owner))
		}
		if 2*owner.Resident > part.Resident {
			if part.Next = ownerAdvice(owner); owner.Part != model.MemoryMallocUsed {
				part.Facts = "mostly " + OwnerPhrase(owner)
			}
		}
	}
}

func ownerItem(owner model.NativeOwner) Item {
	return Item{Name: OwnerPhrase(owner), Resident: owner.Resident, Count: owner.Count, Address: owner.Address, key: ownerKey(owner)}
}

func ownerKey(owner model.NativeOwner) itemKey {
	holder := owner.Holder
	if owner.Threads.Bytes != nil { // which threads, and how many, changes between accounts
		holder = owner.Threads.Prefix + "threads"
	}
	return itemKey{owner: owner.Class, name: fmt.Sprintln(holder, owner.Retention, owner.Disposal, owner.Part)}
}

// joinedByHolder adds up the owners that OwnerPhrase does not tell apart, and drops those with nothing resident.
func joinedByHolder(owners []model.NativeOwner) (joined []model.NativeOwner) {
	places := map[itemKey]int{}
	for _, owner := range owners {
		if i, listed := places[ownerKey(owner)]; listed {
			joined[i].Count, joined[i].Resident = joined[i].Count+owner.Count, joined[i].Resident+owner.Resident
			if owner.Threads.Bytes != nil {
				joined[i].Threads = joined[i].Threads.Plus(owner.Threads)
				joined[i].Holder = joined[i].Threads.String()
			}
		} else if owner.Resident > 0 {
			places[ownerKey(owner)], joined = len(joined), append(joined, owner)
		}
	}
	return joined
}

// OwnerPhrase names some objects, and says why they are still there.
func OwnerPhrase(owner model.NativeOwner) string {
	if owner.Address == 0 {
		return "held by " + owner.Holder
	}
	phrase := "held by " + model.Count(owner.Count) + " " + cmp.Or(owner.Display, owner.Class)
	switch {
	case owner.Holder != "":
		return phrase + " in " + owner.Holder
	case owner.Retention == model.SoftlyHeld:
		return phrase + " behind soft references"
	case owner.Disposal == model.FreedByCollection:
		return phrase + ", garbage that awaits a collection"
	case owner.Disposal == model.NeverFreed:
		return phrase + ", garbage that was never released"
	case owner.Retention == model.Garbage:
		return phrase + ", which are garbage"
	default:
		return phrase
	}
}

func ownerAdvice(owner model.NativeOwner) string {
	var first string
	switch {
	case owner.Disposal == model.FreedByCollection:
		first = "The next full collection frees this, but the collector sees only the small objects, and so has no reason to run."
	case owner.Retention == model.SoftlyHeld:
		first = "Soft references are cleared when the heap is nearly full, however large the native memory is."
	case owner.Retention == model.Garbage:
		first = "The program has dropped these objects. Unless a finalizer or cleaner frees their memory, it is lost."
	case owner.Holder != "" && owner.Next == "":
		first = "Find out why they are kept in " + owner.Holder + "."
	}
	return strings.TrimSpace(first + " " + cmp.Or(owner.Next, "Free the memory when each is done with."))
}
