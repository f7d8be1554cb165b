package text

import (
	"cmp"
	"strings"
	"time"

	"corewalk/internal/model"
	"corewalk/internal/render/digest"
	"corewalk/internal/report"
)

// A part shows its first few items, of those that are at least this share of the whole.
const (
	shownMemoryItems = 5
	shownMemoryShare = 100
)

const longMemoryPause = 500 * time.Millisecond

// Memory prints the conclusion, and then the parts.
func (p *Printer) Memory(answer *report.Memory) {
	account := &answer.Memory
	if account.Cause != "" {
		p.line(alarm.of(account.Summary))
	} else {
		p.line(strong.of(account.Summary))
	}
	p.target(answer.Target)
	p.cgroup(account.Cgroup)
	if account.HugeTLB > 0 {
		p.line(plain.of(byteSize(account.HugeTLB) + " of it is from the pool of huge pages, which top leaves out"))
	}
	p.paragraph()
	var titles int
	for _, part := range account.Parts {
		titles = max(titles, width(part.Title))
	}
	for _, part := range account.Parts {
		p.memoryPart(part, titles, account.Resident/shownMemoryShare)
	}
	p.memoryOwners(account)
	p.tracking(account.Tracking)
}

// ShorterPause follows a long pause with the advice, if there is any, that would have made it shorter.
func (p *Printer) ShorterPause(header report.Header, advice string) {
	if advice != "" && header.PausedMS != nil && header.PausedMS.Duration() >= longMemoryPause {
		p.paragraph()
		p.line(plain.of(advice))
	}
}

func (p *Printer) cgroup(group *report.Cgroup) {
	if group == nil {
		return
	}
	facts := []string{"The container uses " + digest.Usage(max(group.Used-group.Cache, 0), cmp.Or(group.Limit, group.High))}
	add := func(amount int64, fact string) {
		if amount > 0 {
			facts = append(facts, fact)
		}
	}
	add(group.Shared>>20, byteSize(group.Shared)+" of it in tmpfs and shared memory")
	add(group.Kernel>>20, byteSize(group.Kernel)+" of it in the kernel")
	add(group.Cache>>20, "and "+byteSize(group.Cache)+" of cache that can be dropped")
	sentences := []string{strings.Join(facts, ", ")}
	if group.High > 0 {
		sentences = append(sentences, "it is throttled from "+byteSize(group.High))
	}
	if group.Kills > 0 {
		sentences = append(sentences, "the kernel has made "+counted(group.Kills, "kill")+" for memory in it")
	}
	p.line(plain.of(strings.Join(sentences, "; ")))
}

func (p *Printer) memoryPart(part report.MemoryPart, titles int, smallest int64) {
	facts := part.Facts
	if part.Swap > 0 {
		facts = strings.TrimSuffix(byteSize(part.Swap)+" more in swap; "+facts, "; ")
	}
	if facts != "" {
		facts = "   " + facts
	}
	p.line(plain.of("  "+part.Title+strings.Repeat(" ", titles-width(part.Title))), strong.f("%9s", byteSize(part.Resident)), plain.of(facts))
	indent := strings.Repeat(" ", titles+14)
	rest := part.Resident
	for i, item := range part.Items[:min(len(part.Items), shownMemoryItems)] {
		if item.Resident < smallest && (i > 0 || part.Next == "") || item.Resident == part.Resident && item.Address == 0 && part.Facts != "" && part.Kind != model.MemoryFiles {
			break
		}
		var where string
		if item.Address != 0 {
			where = ", as at " + item.Address.String()
		}
		p.line(plain.f("%s%7s  %s", indent, byteSize(item.Resident), item.Name), faint.of(where))
		rest -= item.Resident
	}
	if rest > 0 && rest < part.Resident {
		p.line(faint.f("%s%7s  the rest", indent, byteSize(rest)))
	}
	if part.Next != "" {
		p.line(plain.of("    "), strong.of("Next: "), plain.of(part.Next))
	}
}
