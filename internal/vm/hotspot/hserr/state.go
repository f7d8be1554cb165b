package hserr

import (
	"slices"
	"strconv"
	"strings"

	"corewalk/internal/mem"
	"corewalk/internal/model"
	vmstate "corewalk/internal/vm/hotspot/state"
)

// State implements vm.LogDetails.
func (l *Log) State(private bool) (state model.RuntimeState, gaps []model.Gap) {
	state = model.RuntimeState{Flags: l.flags(), Metadata: l.metadataSpaces(), Code: l.codeSpaces(), Mutexes: l.heldMutexes(), Collections: l.collections()}
	state.Spaces, state.RegionSize = l.heapSpaces()
	if private {
		state.Properties = l.properties()
	} else {
		vmstate.WithholdCommands(state.Flags)
	}
	if !l.isWhole() || l.wrapped {
		gaps = l.gaps(l.currentThread())
	}
	return state, gaps
}

// flags lists those that were set. Up to JDK 8 only the command line tells them.
func (l *Log) flags() []model.Flag {
	flags := l.listedFlags()
	if flags == nil {
		flags = l.flagsOfOptions()
	}
	slices.SortStableFunc(flags, func(a, b model.Flag) int { return strings.Compare(a.Name, b.Name) })
	return flags
}

func (l *Log) listedFlags() (flags []model.Flag) {
	section := l.lines.after("[Global flags]")
	for i := 0; i < len(section); i++ {
		kind, rest := cutField(section[i])
		name, rest := cutField(rest)
		operator, rest := cutField(rest)
		// A list has a line for each item, and its origin on the last.
		items := []string{rest}
		for ; i+1 < len(section); i++ {
			item, continues := cutWords(section[i+1], name+" +=")
			if !continues {
				break
			}
			items = append(items, item)
		}
		value, origin, ok := cutFlagValue(strings.Join(items, "\n"))
		if !ok || !strings.HasSuffix(operator, "=") {
			break
		}
		flag := model.Flag{Name: name, Type: kind, Value: value, OnCommandLine: strings.Contains(origin, "command line")}
		if number, err := strconv.ParseFloat(value, 64); err == nil && kind == "double" {
			flag.Value = strconv.FormatFloat(number, 'f', -1, 64)
		}
		origin = strings.TrimPrefix(origin, "command line, ")
		flag.Origin = model.FlagOrigin(strings.ReplaceAll(origin, " ", "_"))
		flags = append(flags, flag)
	}
	return flags
}

// cutFlagValue reads such as "2   {product} {ergonomic}".
func cutFlagValue(text string) (value, origin string, ok bool) {
	last := strings.LastIndexByte(text, '{')
	kind := strings.LastIndexByte(text[:max(last, 0)], '{')
	if kind < 0 {
		return "", "", false
	}
	return strings.TrimSpace(text[:kind]), squeezed(strings.Trim(text[last:], "{}")), true
}

// flagsOfOptions has the switches and numbers among the options. Where a text ends, the log does not show.
func (l *Log) flagsOfOptions() (flags []model.Flag) {
	for _, option := range l.Program().Flags {
		flag := model.Flag{Origin: model.FlagCommandLine, OnCommandLine: true}
		switch setting, isFlag := strings.CutPrefix(option, "-XX:"); {
		case !isFlag || strings.HasSuffix(setting, "…"):
			continue
		case setting[0] == '+' || setting[0] == '-':
			flag.Name, flag.Type, flag.Value = setting[1:], "bool", strconv.FormatBool(setting[0] == '+')
		default:
			flag.Name, flag.Value, _ = strings.Cut(setting, "=")
			if size, ok := readSize(flag.Value); ok && !strings.Contains(flag.Value, ".") {
				flag.Value = strconv.FormatInt(size, 10)
			}
		}
		flags = append(slices.DeleteFunc(flags, func(earlier model.Flag) bool { return earlier.Name == flag.Name }), flag)
	}
	return flags
}

// properties has those of the command line. A value ends where the next option seems to begin.
func (l *Log) properties() map[string]string {
	properties := map[string]string{}
	for option := range strings.SplitSeq(" "+l.options(), " -") {
		if setting, isProperty := strings.CutPrefix(option, "D"); isProperty {
			name, value, _ := strings.Cut(setting, "=")
			properties[name] = value
		}
	}
	return properties
}

// flagSize returns zero for a flag that the log does not have.
func flagSize(flags []model.Flag, name string) (size int64) {
	if i := slices.IndexFunc(flags, func(flag model.Flag) bool { return flag.Name == name }); i >= 0 {
		size, _ = strconv.ParseInt(flags[i].Value, 10, 64)
	}
	return size
}

// metadataSpaces reads the first such lines, since the history of collections has more of them.
func (l *Log) metadataSpaces() (spaces []model.MetadataSpace) {
	section := l.lines.after("VM state:")
	for i, line := range section {
		if strings.Contains(line, " events)") {
			break
		} else if !hasWords(line, "Metaspace used") {
			continue
		}
		all := model.MetadataSpace{Name: "metaspace", Limit: flagSize(l.flags(), "MaxMetaspaceSize")}
		if used, ok := sizeAfter(line, "used"); ok {
			all.Used = &used
			spaces = append(spaces, all)
		}
		if next := section[min(i+1, len(section)-1)]; hasWords(next, "class space") {
			classes := model.MetadataSpace{Name: "of which class space"}
			classes.Limit, _ = sizeAfter(next, "reserved")
			if used, ok := sizeAfter(next, "used"); ok {
				classes.Used = &used
				spaces = append(spaces, classes)
			}
		}
		break
	}
	return spaces
}

// codeSpaces reads such as "CodeHeap 'profiled nmethods': size=120032Kb used=7Kb". A cache that is in one piece has only its own line.
func (l *Log) codeSpaces() (spaces []model.CodeSpace) {
	for _, line := range l.lines.after("VM state:") {
		name, isSpace := codeSpaceName(line)
		if !isSpace || len(spaces) > 0 && name == wholeCodeCache {
			continue
		}
		limit, hasLimit := sizeAfter(line, "size=")
		if used, ok := sizeAfter(line, "used="); ok && hasLimit {
			spaces = append(spaces, model.CodeSpace{Name: name, Used: used, Limit: limit})
		}
	}
	return spaces
}

const wholeCodeCache = "code cache"

func codeSpaceName(line string) (name string, ok bool) {
	if rest, ok := cutWords(line, "CodeHeap '"); ok {
		name, _, ok = strings.Cut(rest, "'")
		return squeezed(name), ok
	}
	return wholeCodeCache, hasWords(line, "CodeCache: size=")
}

// heldMutexes reads such as "[0x7f01a4015300] Heap_lock - owner thread: 0x7f01a40179b0".
func (l *Log) heldMutexes() (mutexes []model.RuntimeMutex) {
	threads := map[mem.Addr]*model.Thread{}
	for _, thread := range l.Threads(l.currentThread().Thread) {
		threads[thread.Address] = thread
	}
	for _, line := range l.lines.after("VM Mutex/Monitor currently owned") {
		addr, rest, ok := cutHex(strings.TrimPrefix(line, "["))
		owner, owned := hexAfter(rest, "owner thread:")
		if !ok || !owned {
			break
		}
		_, rest, _ = strings.Cut(rest, "]")
		name, _, _ := strings.Cut(rest, " - ")
		mutex := model.RuntimeMutex{Name: strings.TrimSpace(name), Address: addr}
		if thread := threads[owner]; thread != nil {
			mutex.Owner = new(thread.Ref())
		}
		mutexes = append(mutexes, mutex)
	}
	return mutexes
}
