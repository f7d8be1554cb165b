package pressure

import (
	"cmp"
	"math"
	"slices"

	"corewalk/internal/model"
)

// metadata lists the spaces for classes that have a limit, and whose use after a collection is known.
func (p *Reader) metadata(history []logged) (spaces []model.LimitedSpace) {
	if p.Tables.Version.Feature >= 25 {
		history = p.history("Metaspace Usage")
	}
	add := func(name, flag, counter string, logged func(note) int64) {
		space := model.LimitedSpace{Name: name, Option: "-XX:" + flag, Left: leastSinceFull(history, logged)}
		if len(history) == 0 {
			space.Left, _ = p.Counters.Number("sun.gc." + counter + ".capacity")
		}
		if limit, limited := p.Tables.Flags.Limit(flag); limited && space.Left > 0 {
			space.Limit = int64(limit)
			spaces = append(spaces, space)
		}
	}
	add("the metaspace", "MaxMetaspaceSize", "metaspace", func(n note) int64 { return n.metaspace })
	add("the compressed class space", "CompressedClassSpaceSize", "compressedclassspace", func(n note) int64 { return n.classSpace })
	return spaces
}

// leastSinceFull returns the least that the last full collection, or any later one, has left of a space.
func leastSinceFull(history []logged, left func(note) int64) int64 {
	least := int64(math.MaxInt64)
	for _, collection := range slices.Backward(history) {
		if collection.End == 0 {
			continue
		}
		if least = min(least, left(collection.note)); collection.Full {
			break
		}
	}
	return least % math.MaxInt64
}

// fullCode returns the fullest part of the code cache, if the compiler is off for want of room there.
func (p *Reader) fullCode() *model.LimitedSpace {
	const compiling = 1
	if !p.Code.HasGrownToLimit(p.Tables) {
		return nil
	}
	state, known := p.variable(4, "_ZN13CompileBroker24_should_compile_new_jobsE")
	if used, err := p.Tables.Flags.Bool("UseCompiler"); known && state == compiling || !known && (used || err != nil) {
		return nil
	}
	spaces, err := p.Code.Usage(p.Tables)
	if err != nil || len(spaces) == 0 {
		return nil
	}
	share := func(space model.CodeSpace) float64 { return float64(space.Used) / float64(space.Limit) }
	fullest := slices.MaxFunc(spaces, func(a, b model.CodeSpace) int { return cmp.Compare(share(a), share(b)) })
	if share(fullest) < 0.5 {
		return nil
	}
	full := &model.LimitedSpace{Name: "the code cache", Left: fullest.Used, Limit: fullest.Limit, Option: "-XX:ReservedCodeCacheSize"}
	if len(spaces) > 1 {
		full.Name = "the code cache's space for " + fullest.Name
	}
	return full
}
