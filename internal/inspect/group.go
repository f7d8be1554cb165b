package inspect

import (
	"cmp"
	"context"
	"errors"
	"iter"
	"runtime"
	"slices"

	"corewalk/internal/analysis/findings"
	"corewalk/internal/analysis/verdict"
	"corewalk/internal/guard"
	"corewalk/internal/locate"
	"corewalk/internal/mem"
	"corewalk/internal/model"
	"corewalk/internal/report"
	"corewalk/internal/source"
)

// mostOpenAtOnce bounds the memory and the scratch space that grouping large cores takes.
const mostOpenAtOnce = 4

// member is one file of those to be grouped, with what was read of it.
type member struct {
	listedFile
	target             model.Target
	signature, summary string
	// pcs has that of the fault, and then those of the crashed thread's frames.
	pcs []mem.Addr
	// gaps has those that may have changed the signature.
	gaps     []model.Gap
	warnings []string
	// err says why it is not known whether the file shows a crash.
	err error
}

// Group says which of the crashes in these files and folders are the same bug.
func Group(ctx context.Context, paths []string, files locate.Options, progress model.Progress) (*report.Groups, error) {
	listed, unlisted, err := listFiles(ctx, paths)
	if err != nil {
		return nil, err
	}
	members, meter := make([]member, len(listed)), newSizeMeter(progress, listed)
	err = guard.Share(ctx, min(runtime.GOMAXPROCS(0), mostOpenAtOnce), len(members), func(indexes iter.Seq[int]) error {
		for i := range indexes {
			m := &members[i]
			m.listedFile = listed[i]
			m.err = guard.Run(func() error { return m.read(ctx, files) })
			meter.add(m.listedFile)
		}
		return nil
	})
	if err = cmp.Or(err, ctx.Err()); err != nil {
		return nil, err
	}
	joinLogsToCores(members)
	answer := &report.Groups{Header: report.NewHeader(unlisted, unreadGaps(members), doubtGaps(members)), Groups: groupsOf(members)}
	for _, m := range members {
		if m.err == nil && m.signature == "" {
			answer.NotCrashed = append(answer.NotCrashed, m.path)
		}
		answer.Warnings = append(answer.Warnings, m.warnings...)
	}
	slices.Sort(answer.Warnings)
	answer.Warnings = slices.Compact(answer.Warnings)
	return answer, nil
}

func (m *member) read(ctx context.Context, files locate.Options) error {
	from, err := openSource(ctx, source.Spec{Path: m.path, Files: files})
	if err != nil {
		return err
	}
	defer from.Close()
	snapshot, err := from.Snapshot(ctx, source.Request{OnlyCrash: true})
	if err != nil {
		return err
	}
	v := verdict.Of(findings.Gather(snapshot))
	if v.Kind != model.VerdictCrash && verdict.MayHideCrash(snapshot) {
		return model.WithFix(errors.New(v.Summary), "run corewalk on that file alone, and close the gaps that it lists")
	}
	m.target, m.signature, m.summary = snapshot.Target, v.Signature, v.Summary
	if v.Kind == model.VerdictCrash && verdict.IsPlaceUnsure(snapshot.Crash) {
		m.gaps = snapshot.Gaps
	}
	if crash := snapshot.Crash; crash != nil && crash.Thread != nil {
		const enough = 64
		m.pcs = []mem.Addr{crash.Site.PC}
		for _, frame := range crash.Thread.Frames[:min(len(crash.Thread.Frames), enough)] {
			m.pcs = append(m.pcs, frame.PC)
		}
	}
	m.warnings = from.Target().Warnings
	return nil
}

// joinLogsToCores gives a log the signature of the core or pack of the same crash, which can tell more.
// It goes by the address of the fault, which differs from run to run: containers reuse process ids, and some logs have none.
func joinLogsToCores(members []member) {
	const lowestRandom = 1 << 32
	coresAt := map[mem.Addr][]*member{}
	for i, m := range members {
		for _, pc := range m.pcs {
			if m.signature != "" && m.target.Kind != model.TargetLog && pc >= lowestRandom {
				coresAt[pc] = append(coresAt[pc], &members[i])
			}
		}
	}
	for i := range members {
		log := &members[i]
		if log.target.Kind != model.TargetLog || len(log.pcs) == 0 {
			continue
		}
		same := slices.DeleteFunc(slices.Clone(coresAt[log.pcs[0]]), func(core *member) bool { return log.target.PID != 0 && core.target.PID != log.target.PID })
		if len(same) > 0 && !slices.ContainsFunc(same, func(core *member) bool { return core.signature != same[0].signature }) {
			log.signature, log.gaps = same[0].signature, same[0].gaps
		}
	}
}

// groupsOf returns the largest group first, and keeps the order of the members.
func groupsOf(members []member) []report.Group {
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
	return report.Each(groups, reportGroup)
}

func reportGroup(members []member) report.Group {
	tellsMost := []model.TargetKind{model.TargetCore, model.TargetPack, model.TargetLog}
	example := slices.MinFunc(members, func(a, b member) int {
		return cmp.Or(cmp.Compare(len(a.gaps), len(b.gaps)), cmp.Compare(slices.Index(tellsMost, a.target.Kind), slices.Index(tellsMost, b.target.Kind)))
	})
	group := report.Group{Signature: example.signature, Summary: example.summary, Example: example.path, Count: len(members)}
	kinds := map[model.TargetKind]int{}
	for _, m := range members {
		group.Targets = append(group.Targets, m.path)
		kinds[m.target.Kind]++
		ran := m.target.Runtime
		if ran == nil {
			continue
		}
		i := slices.IndexFunc(group.Runtimes, func(seen report.GroupRuntime) bool { return seen.Name == ran.Name && seen.Version == ran.Version })
		if i < 0 {
			i, group.Runtimes = len(group.Runtimes), append(group.Runtimes, report.GroupRuntime{Name: ran.Name, Version: ran.Version, Title: ran.Title})
		}
		group.Runtimes[i].Count++
	}
	group.Cores, group.Packs, group.Logs = kinds[model.TargetCore], kinds[model.TargetPack], kinds[model.TargetLog]
	slices.SortStableFunc(group.Runtimes, func(a, b report.GroupRuntime) int { return cmp.Compare(b.Count, a.Count) })
	return group
}
