package findings

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"corewalk/internal/model"
)

// heapCorrupted explains a crash on an object that something had overwritten, and any other crash of the collector on objects.
func heapCorrupted(e *Evidence) []Finding {
	crash, terms := e.Crash, e.Target.Runtime.TermsOrDefault()
	inCollector := crash.InCollector && crash.MayComeFromDamage() && !leftRuntime(crash.Thread)
	if crash.Damage == nil && (!inCollector || !suggestsDamage(crash) || inSystemService(frameAtFault(crash.Thread))) {
		return nil
	}
	finding := Finding{Kind: model.FindingHeapCorrupted, Bearing: ExplainsFault}
	if crash.Thread != nil {
		finding.Threads = []*model.Thread{crash.Thread}
	}
	if damage := crash.Damage; damage != nil {
		finding.Summary, finding.Evidence = "the heap is corrupted: "+withoutPackages(damageSummary(damage)), damageEvidence(damage)
		finding.Next = "look for " + terms.HeapWriters + " that " + guiltyAct(damage) + "; " + terms.HeapChecks
		if inCollector {
			finding.Summary += "; the collector crashed on it"
		}
	} else {
		finding.Summary = "the collector crashed" + placeOfFault(frameAtFault(crash.Thread)) + ", probably on a heap that " + terms.HeapWriters + " had corrupted earlier"
		finding.Evidence = []string{"no damaged object was found, so a bug in the " + terms.Noun + " or bad RAM is also possible"}
		finding.Next = "look for " + terms.HeapWriters + " that writes out of bounds or keeps an object's address; " + terms.HeapChecks
		if e.Target.Kind == model.TargetLog {
			finding.Evidence = append(clueEvidence(crash.HeapClues, terms), "a log can't prove that, so a bug in the "+terms.Noun+" or bad RAM is also possible",
				"the core would name any damaged object, its neighbour and what refers to them")
		}
	}
	if inCollector {
		finding.Bearing = ClearsPlace
	}
	return []Finding{finding}
}

func clueEvidence(clues []model.HeapClue, terms model.Terms) (lines []string) {
	for _, clue := range clues {
		if clue.Field == "" {
			lines = append(lines, fmt.Sprintf("%s holds %v, an object whose header the %s then failed to read", clue.Register, clue.Addr, terms.Noun))
		} else {
			lines = append(lines, fmt.Sprintf("%s points into the object at %v, whose field %s the %s then failed to follow", clue.Register, clue.Addr, clue.Field, terms.Noun))
		}
	}
	return lines
}

// frameAtFault returns nil if that is not known.
func frameAtFault(thread *model.Thread) *model.Frame {
	if thread == nil || thread.AtFault == nil {
		return nil
	}
	return thread.Frames[*thread.AtFault]
}

// placeOfFault returns " in FUNCTION", or nothing for a frame with no name and no place.
func placeOfFault(frame *model.Frame) string {
	if frame == nil || frame.Elided || frame.Function == "" && frame.ModuleOffset == 0 {
		return ""
	}
	return " in " + frame.BriefName()
}

// inSystemService reports whether a frame is in a function of the C library that is never given an object, such as free.
func inSystemService(frame *model.Frame) bool {
	return frame != nil && frame.Origin == model.OriginSystem && frame.Function != "" && !bulkMemory.MatchString(frame.Function)
}

var bulkMemory = regexp.MustCompile(`mem(cpy|move|set|cmp)|bcopy|bzero|strlen`)

// leftRuntime reports whether the fault is in code that the collector had called, such as an agent's.
func leftRuntime(thread *model.Thread) bool {
	if thread == nil || thread.AtFault == nil {
		return false
	}
	frames := thread.Frames[*thread.AtFault:]
	if managed := slices.IndexFunc(frames, (*model.Frame).Managed); managed >= 0 {
		frames = frames[:managed]
	}
	return slices.ContainsFunc(frames, func(f *model.Frame) bool { return f.Kind == model.FrameNative && f.Module != "" && !f.InPlatform() })
}

// lackOfResource matches the messages with which a collector gives up on a heap that is sound.
var lackOfResource = regexp.MustCompile(`(?i)memory|overflow|commit|allocat|exhaust|no space|time|thread|suspend|mmap|errno`)

// suggestsDamage leaves out a bus error at a true address, which is a lack of backing store.
func suggestsDamage(crash *model.Crash) bool {
	if crash.Cause == model.CauseAssertion {
		return crash.Message != "" && !lackOfResource.MatchString(crash.Message)
	}
	top := int64(crash.Signal.Addr) >> 47
	return crash.Signal.Name != "SIGBUS" || !crash.Signal.HasAddr || crash.Signal.Addr == 0 || top != 0 && top != -1
}

var packageName = regexp.MustCompile(`\b(?:[a-z_][a-z0-9_]*\.)+([A-Z])`)

func withoutPackages(text string) string { return packageName.ReplaceAllString(text, "$1") }

func damageSummary(d *model.HeapDamage) string {
	object := objectName(&d.Object) + heldBy(&d.Object)
	switch {
	case d.Overrun != nil && d.Overrun.Traced:
		return fmt.Sprintf("%s%s was overrun by %s, into %s", typeName(d.Before), heldBy(d.Before), overrunBytes(d.Overrun), object)
	case d.Overrun != nil:
		return fmt.Sprintf("%s%s was probably overrun, into the header of %s", typeName(d.Before), heldBy(d.Before), object)
	case d.Kind == model.DamagedLength:
		return fmt.Sprintf("the length of %s was overwritten with %d", object, int32(d.Found.Value))
	case cameFromHeader(d):
		return fmt.Sprintf("%s holds %s, probably from a header that an overrun had filled", fieldName(d.Field), junkName(d.Found))
	case d.Kind == model.DamagedReference:
		return fmt.Sprintf("%s was overwritten with %s", fieldName(d.Field), junkName(d.Found))
	case d.Kind == model.StaleReference:
		return fmt.Sprintf("%s refers to %v, where no object begins, so it is probably stale", fieldName(d.Field), d.Target)
	default:
		return fmt.Sprintf("the header of %s was overwritten with %s", object, junkName(d.Found))
	}
}

func damageEvidence(d *model.HeapDamage) (lines []string) {
	object := objectName(&d.Object)
	switch d.Kind {
	case model.DamagedClass:
		lines = append(lines, fmt.Sprintf("%s has %s in its header, in place of its class", object, junkName(d.Found)))
	case model.DamagedMark:
		lines = append(lines, fmt.Sprintf("%s has %s in its header, in place of its mark word", object, junkName(d.Found)))
	case model.DamagedLength:
		lines = append(lines, object+" can't be that long; a write at a negative index lands on an array's length")
	case model.DamagedReference, model.StaleReference:
		lines = append(lines, referenceEvidence(d)...)
	}
	if d.Field.Name == "" || d.Field.Holder != 0 {
		lines = append(lines, "it is "+referredToBy(&d.Object))
	}
	if d.Before == nil {
		return lines
	}
	place := "just before it"
	if d.Gap > 0 {
		place = model.Counted(int(d.Gap), "byte") + " before it"
	}
	lines = append(lines, fmt.Sprintf("%s ends %s, which is %s", place, objectName(d.Before), referredToBy(d.Before)))
	switch overrun := d.Overrun; {
	case overrun == nil:
	case overrun.Traced:
		lines = append(lines, fmt.Sprintf("the %s after that array's end all hold %#02x", overrunBytes(overrun), overrun.Fill))
	default:
		lines = append(lines, "an overrun of that array must have been of "+overrunBytes(overrun))
	}
	return lines
}

// misledCollector is another way for a reference to go bad, which leaves no trace once that collection has ended.
const misledCollector = "a collection also leaves such a reference if it takes an overwritten header for a forwarding address, as after an array's overrun"

// cameFromHeader reports whether a reference is a filler whose lowest bits are cleared, as those of a forwarding address are.
func cameFromHeader(d *model.HeapDamage) bool {
	const tags, eachByte = 7, 0x0101010101010101
	fill := d.Found.Value >> 8 & 0xff
	cleared := d.Found.Value ^ fill*eachByte>>(64-8*d.Found.Size)
	return d.Kind == model.DamagedReference && fill&1 != 0 && cleared&1 != 0 && cleared <= tags
}

func referenceEvidence(d *model.HeapDamage) []string {
	field := d.Field.Name
	if d.Field.Holder != 0 {
		field = objectName(&d.Object) + " is the damaged one: its " + field
	}
	switch {
	case d.Inside != nil:
		return []string{fmt.Sprintf("%s leads %s into %s", field, model.Counted(int(d.Target.Sub(d.Inside.Addr)), "byte"), objectName(d.Inside)), misledCollector}
	case d.Kind == model.StaleReference:
		return []string{field + " leads to a part of the heap that is not in use", misledCollector}
	default:
		return []string{field + " leads to no object", misledCollector}
	}
}

func guiltyAct(d *model.HeapDamage) string {
	switch {
	case d.Overrun != nil && len(d.Before.Referrers) > 0:
		return "writes to the array in " + d.Before.Referrers[0].Name
	case d.Overrun != nil:
		return "writes to a " + typeName(d.Before)
	case cameFromHeader(d):
		return "overruns an array that is made just before the object in " + d.Field.Name
	case d.Kind == model.StaleReference:
		return "stores into " + d.Field.Name + " a reference or an address that it kept across a collection"
	default:
		return "writes out of bounds, or through an address that it kept across a collection"
	}
}

// typeName returns such as "byte[32]". Where the header is lost, it goes by what a field may refer to.
func typeName(o *model.HeapObject) string {
	name := o.Type
	if typed := slices.IndexFunc(o.Referrers, func(r model.Referrer) bool { return r.Declared != "" }); name == "" && typed >= 0 {
		name = o.Referrers[typed].Declared
	}
	switch {
	case name == "":
		return "object"
	case o.Length != nil && strings.Contains(name, "[]"):
		return strings.Replace(name, "[]", fmt.Sprintf("[%d]", *o.Length), 1)
	default:
		return name
	}
}

func objectName(o *model.HeapObject) string { return fmt.Sprintf("the %s at %v", typeName(o), o.Addr) }

// heldBy names a field. The names of other roots are too long for a summary.
func heldBy(o *model.HeapObject) string {
	if len(o.Referrers) == 0 || strings.HasPrefix(o.Referrers[0].Name, "a ") {
		return ""
	}
	return " (" + o.Referrers[0].Name + ")"
}

func referredToBy(o *model.HeapObject) string {
	if len(o.Referrers) == 0 {
		return "not seen to be referred to"
	}
	names := make([]string, len(o.Referrers))
	for i, referrer := range o.Referrers {
		names[i] = fieldName(referrer)
	}
	return "referred to by " + strings.Join(names, ", and ")
}

func fieldName(r model.Referrer) string {
	if r.Holder == 0 {
		return r.Name
	}
	return fmt.Sprintf("%s of the object at %v", r.Name, r.Holder)
}

func junkName(junk model.Junk) string {
	if junk.Private {
		return "other data (not shown, since it may be private)"
	}
	return fmt.Sprintf("%#0*x", 2*int(junk.Size), junk.Value)
}

func overrunBytes(overrun *model.Overrun) string {
	if overrun.Traced && !overrun.Longer {
		return model.Counted(int(overrun.Bytes), "byte")
	}
	return "at least " + model.Counted(int(overrun.Bytes), "byte")
}
