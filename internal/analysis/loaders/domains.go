package loaders

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"corewalk/internal/heap"
	"corewalk/internal/mem"
)

// DomainFindings is what a runtime's domains show.
type DomainFindings struct {
	// Metadata has, for each domain, its own and that of the assemblies which no earlier one has.
	Metadata []int64
	// Leaks is sorted by Count.
	Leaks []DomainLeak
	// Duplicates counts the copies of an assembly in the domain that has the most.
	Duplicates []Duplicate
}

// DomainLeak is assemblies that pile up in a domain, or domains of the same assemblies.
type DomainLeak struct {
	// Evidence is Repeated, or Piled for assemblies that have no files, and different names.
	Evidence Evidence
	// OfDomains says that Count counts domains, of which Domain is one. Otherwise it counts assemblies in Domain.
	OfDomains bool
	Domain    *heap.Domain
	Count     int
	// Names has those of the assemblies, or of one that stands for them.
	Names    []string
	Address  mem.Addr
	Metadata int64
}

// FindInDomains takes the domains by id, the root domain first.
func FindInDomains(domains []heap.Domain) DomainFindings {
	found := DomainFindings{Metadata: make([]int64, len(domains))}
	counted, copies, byProgram := map[mem.Addr]bool{}, map[string]int{}, map[string]*DomainLeak{}
	for i := range domains {
		domain, byName := &domains[i], map[string][]heap.Assembly{}
		found.Metadata[i] = domain.Metadata
		for _, assembly := range domain.Assemblies {
			if !counted[assembly.Address] {
				counted[assembly.Address] = true
				found.Metadata[i] += assembly.Metadata
			}
			byName[assembly.Name] = append(byName[assembly.Name], assembly)
			copies[assembly.Name] = max(copies[assembly.Name], len(byName[assembly.Name]))
		}
		found.Leaks = append(found.Leaks, assemblyLeaks(domain, byName)...)
		if i == 0 {
			continue
		}
		program := slices.DeleteFunc(slices.Sorted(maps.Keys(byName)), func(name string) bool { return byName[name][0].Library })
		key := strings.Join(program, "\n")
		if byProgram[key] == nil {
			byProgram[key] = &DomainLeak{Evidence: Repeated, OfDomains: true, Domain: domain, Names: program, Address: domain.Address}
		}
		byProgram[key].Count++
		byProgram[key].Metadata += found.Metadata[i]
	}
	for _, key := range slices.Sorted(maps.Keys(byProgram)) {
		if byProgram[key].Count >= leastCopies {
			found.Leaks = append(found.Leaks, *byProgram[key])
		}
	}
	slices.SortStableFunc(found.Leaks, func(a, b DomainLeak) int { return cmp.Compare(b.Count, a.Count) })
	found.Duplicates = duplicates(copies)
	return found
}

func assemblyLeaks(domain *heap.Domain, byName map[string][]heap.Assembly) (leaks []DomainLeak) {
	add := func(evidence Evidence, assemblies []heap.Assembly) {
		leak := DomainLeak{Evidence: evidence, Domain: domain, Count: len(assemblies), Names: []string{assemblies[0].Name}, Address: assemblies[0].Address}
		for _, assembly := range assemblies {
			leak.Metadata += assembly.Metadata
		}
		leaks = append(leaks, leak)
	}
	var inMemory []heap.Assembly
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		if copies := byName[name]; len(copies) >= leastCopies {
			add(Repeated, copies)
		} else if copies[0].InMemory {
			inMemory = append(inMemory, copies...)
		}
	}
	if len(inMemory) >= leastPiled {
		add(Piled, inMemory)
	}
	return leaks
}
