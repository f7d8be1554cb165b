package inspect

import (
	"fmt"
	"strings"

	"corewalk/internal/analysis/loaders"
	"corewalk/internal/model"
	"corewalk/internal/report"
)

// addDomains is the answer of heap loaders for a runtime that has domains in their place.
func (r *loadersReport) addDomains() {
	found := loaders.FindInDomains(r.Domains)
	for i, domain := range r.Domains {
		use := report.DomainUse{
			ID: domain.ID, Name: domain.Name, Address: domain.Address, Assemblies: len(domain.Assemblies),
			Objects: report.Amount(domain.Objects), Metadata: r.metadata(found.Metadata[i]),
		}
		for _, assembly := range domain.Assemblies {
			if assembly.InMemory {
				use.InMemory++
			}
		}
		r.answer.Domains = append(r.answer.Domains, use)
	}
	for _, leak := range found.Leaks {
		r.answer.Leaks = append(r.answer.Leaks, r.domainLeak(leak))
	}
	r.addDuplicates(found.Duplicates)
	r.answer.Notes = append(r.answer.Notes,
		"This runtime has no class loaders, so no paths or retained sizes apply: an assembly stays until its domain is unloaded, and a domain until the program unloads it.")
}

func (r *loadersReport) domainLeak(leak loaders.DomainLeak) report.LoaderLeak {
	const mostNames = 3
	count, name := model.Count(leak.Count), strings.Join(leak.Names[:min(len(leak.Names), mostNames)], ", ")
	if len(leak.Names) > mostNames {
		name += ", …"
	} else if name == "" {
		name = "the platform's assemblies alone"
	}
	described := report.LoaderLeak{Name: name, Address: leak.Address, LoaderTotals: report.LoaderTotals{Count: leak.Count, Metadata: r.metadata(leak.Metadata)}}
	switch {
	case leak.OfDomains:
		described.Summary = fmt.Sprintf("%s domains such as %q each have a copy of %s, and are not unloaded", count, leak.Domain.Name, name)
		described.Next = "call AppDomain.Unload for each domain that has done its work"
	case leak.Evidence == loaders.Repeated:
		described.Summary = fmt.Sprintf("%s is loaded %s times in domain %q", name, count, leak.Domain.Name)
		described.Next = "load it once and keep the Assembly, or load it in a domain that is then unloaded"
	default:
		described.Summary = fmt.Sprintf("%s assemblies such as %s were made in memory in domain %q", count, name, leak.Domain.Name)
		described.Next = "reuse what generates them, such as a serializer, or run it in a domain that is then unloaded"
	}
	return described
}
