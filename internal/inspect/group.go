package inspect

import (
	"cmp"
	"context"
	"iter"
	"runtime"
	"slices"

	"corewalk/internal/guard"
	"corewalk/internal/locate"
	"corewalk/internal/mem"
	"corewalk/internal/model"
	"corewalk/internal/report"
)

// mostOpenAtOnce bounds the memory and the scratch space that grouping large cores takes.
const mostOpenAtOnce = 4

// Group says which of the crashes in these files and folders are the same bug.
func Group(ctx context.Context, paths []string, files locate.Options, progress model.Progress) (*report.Groups, error) {
	listed, unlisted, err := listFiles(ctx, paths)
	if err != nil {
		return nil, err
	}
	members, meter := make([]member, len(listed)), newSizeMeter(progress, listed)
	reader, workers := &memberReader{files: files, named: map[string]func() (conclusion, error){}}, min(runtime.GOMAXPROCS(0), mostOpenAtOnce)
	err = guard.Share(ctx, workers, len(members), func(indexes iter.Seq[int]) error {
		for i := range indexes {
			m := &members[i]
			m.listedFile = listed[i]
			m.err = guard.Run(func() error { return reader.read(ctx, m) })
			meter.add(m.listedFile)
		}
		return nil
	})
	if err = cmp.Or(err, ctx.Err()); err != nil {
		return nil, err
	}
	joinLogsToCores(members)
	groups := groupsOf(members)
	answer := &report.Groups{Header: report.NewHeader(unlisted, unreadGaps(members), doubtGaps(members)), Groups: make([]report.Group, len(groups))}
	err = guard.Share(ctx, workers, len(groups), func(indexes iter.Seq[int]) error {
		for i := range indexes {
			example := exampleOf(groups[i])
			example.summary = reader.fullSummary(ctx, &example)
			answer.Groups[i] = reportGroup(groups[i], example)
		}
		return nil
	})
	if err = cmp.Or(err, ctx.Err()); err != nil {
		return nil, err
	}
	for _, m := range members {
		if m.err == nil && m.signature == "" {
			answer.NotCrashed = append(answer.NotCrashed, m.path)
		}
	}
	answer.Warnings = warningsOf(members)
	return answer, nil
}

// joinLogsToCores gives a log the signature of the core or pack of the same crash, which can tell more.
// It goes by the address of the fault, which differs from run to run: containers reuse process ids, and some logs have none.
func joinLogsToCores(members []member) {
	const lowestRandom = 1 << 32
	coresAt := map[mem.Addr][]*member{}
	for i, m := range members {
		for _, pc := range m.pcs {
			if m.signature != "" && m.kind != model.TargetLog && pc >= lowestRandom {
				coresAt[pc] = append(coresAt[pc], &members[i])
			}
		}
	}
	for i := range members {
		log := &members[i]
		if log.kind != model.TargetLog || len(log.pcs) == 0 {
			continue
		}
		same := slices.DeleteFunc(slices.Clone(coresAt[log.pcs[0]]), func(core *member) bool { return log.pid != 0 && core.pid != log.pid })
		if len(same) > 0 && !slices.ContainsFunc(same, func(core *member) bool { return core.signature != same[0].signature }) {
			log.signature, log.placeless, log.gaps = same[0].signature, same[0].placeless, same[0].gaps
		}
	}
}

// groupsOf returns the largest group first, and keeps the order of the members.
func groupsOf(members []member) [][]member {
	var groups [][]member
	numbers := map[string]int{}
	for _, m := range members {
		if m.signature == "" {
			continue
		}
		number, seen := numbers[m.signature]
		if !seen {
			number, numbers[m.signature], groups = len(groups), len(groups), append(groups, nil)
		}
		groups[number] = append(groups[number], m)
	}
	slices.SortStableFunc(groups, func(a, b []member) int { return cmp.Compare(len(b), len(a)) })
	return groups
}

func exampleOf(members []member) member {
	tellsMost := []model.TargetKind{model.TargetHPROF, model.TargetCore, model.TargetPack, model.TargetLog}
	return slices.MinFunc(members, func(a, b member) int {
		return cmp.Or(cmp.Compare(len(a.gaps), len(b.gaps)), cmp.Compare(slices.Index(tellsMost, a.kind), slices.Index(tellsMost, b.kind)))
	})
}

func reportGroup(members []member, example member) report.Group {
	group := report.Group{Signature: example.signature, Summary: example.summary, Example: example.path, Count: len(members), Mixed: example.placeless && len(members) > 1}
	kinds := map[model.TargetKind]int{}
	for _, m := range members {
		group.Targets = append(group.Targets, m.path)
		kinds[m.kind]++
		ran := m.runtime
		if ran.Name == "" {
			continue
		}
		i := slices.IndexFunc(group.Runtimes, func(seen report.GroupRuntime) bool { return seen.Name == ran.Name && seen.Version == ran.Version })
		if i < 0 {
			i, group.Runtimes = len(group.Runtimes), append(group.Runtimes, ran)
		}
		group.Runtimes[i].Count++
	}
	group.Cores, group.Packs, group.Logs, group.Dumps = kinds[model.TargetCore], kinds[model.TargetPack], kinds[model.TargetLog], kinds[model.TargetHPROF]
	slices.SortStableFunc(group.Runtimes, func(a, b report.GroupRuntime) int { return cmp.Compare(b.Count, a.Count) })
	return group
}
