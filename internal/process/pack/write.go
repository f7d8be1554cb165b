package pack

import (
	"archive/zip"
	"bytes"
	"cmp"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"sync"

	"corewalk/internal/arch"
	"corewalk/internal/mem"
	"corewalk/internal/process"
)

// Contents is a finished recording. It no longer needs the process to be paused.
type Contents struct {
	recording *Recording
	// memory is all that was read or wanted. Only what the filter passes may be written.
	memory runs
	filter func() *filter
}

// Finish copies the memory from which the pack will be made. It is the last step within the pause.
func (r *Recording) Finish(walked *Walked) (*Contents, error) {
	var size mem.Offset
	stacks := union(walked.Stacks)
	c := &Contents{recording: r}
	c.filter = sync.OnceValue(func() *filter { return newFilter(r, Walked{stacks, walked.PCs}, c.memory) })
	all := stacks
	for i := range r.read {
		all = union(all, r.read[i].merged())
	}
	for _, wanted := range all.without(startArea(r.original)) {
		if size += wanted.Size(); size < 0 || size > MaxSize/2 {
			return nil, fmt.Errorf("the answers need more than %d MiB of the target, too much for a pack: share the core itself", MaxSize/2>>20)
		}
		c.memory = append(c.memory, readRuns(r.Process.Memory.Search(), wanted)...)
	}
	return c, nil
}

// readRuns copies the readable parts of a range.
func readRuns(memory *mem.Memory, within mem.Range) (rs runs) {
	for start, data := range memory.Pieces(within) {
		if last := len(rs) - 1; last >= 0 && rs[last].end() == start {
			rs[last].data = append(rs[last].data, data...)
		} else {
			rs = append(rs, run{start, slices.Clone(data)})
		}
	}
	return rs
}

// Encode returns the pack.
func (c *Contents) Encode() (_ []byte, err error) {
	m, entries := c.describe()
	entries[versionEntry] = fmt.Appendln(nil, version)
	if entries[manifestEntry], err = json.Marshal(m); err != nil {
		return nil, err
	}
	return archive(entries)
}

// Open returns the process that the pack would hold, without the cost of an archive.
func (c *Contents) Open() (*process.Process, error) {
	m, entries := c.describe()
	return m.process(c.recording.Process.CPU, entries)
}

// describe returns the manifest, and the entries that it names.
func (c *Contents) describe() (*manifest, map[string][]byte) {
	r, f := c.recording, c.filter()
	m, entries := r.manifest(f), map[string][]byte{memoryEntry: f.apply(c.memory).encode()}
	for i, recorded := range r.modules {
		described := describeModule(r.Process.Modules[i], recorded)
		if recorded.debugFrame != nil {
			described.DebugFrame = "debug_frame/" + strconv.Itoa(i)
			entries[described.DebugFrame] = recorded.debugFrame
		}
		m.Modules = append(m.Modules, described)
	}
	for i, f := range mergeFiles(r.files) {
		if f.data != nil {
			used := runs{{0, f.data}}.only(f.used.merged())
			f.Entry = "files/" + strconv.Itoa(i)
			entries[f.Entry] = used.encode()
		}
		m.Files = append(m.Files, f.file)
	}
	return m, entries
}

func archive(entries map[string][]byte) ([]byte, error) {
	var buffer bytes.Buffer
	var total int
	writer := zip.NewWriter(&buffer)
	for _, name := range slices.Sorted(maps.Keys(entries)) { // versionEntry sorts first
		if total += len(entries[name]); total > MaxSize {
			return nil, fmt.Errorf("the pack would hold more than its limit of %d MiB", MaxSize>>20)
		}
		header := &zip.FileHeader{Name: name, Method: zip.Deflate}
		if name == versionEntry {
			header.Method = zip.Store
		}
		member, err := writer.CreateHeader(header)
		if err != nil {
			return nil, err
		}
		if _, err := member.Write(entries[name]); err != nil {
			return nil, err
		}
	}
	err := writer.Close()
	return buffer.Bytes(), err
}

// mergeFiles joins the searches for one path that had the same outcome, and drops those that met nothing.
func mergeFiles(files []*recordedFile) (merged []*recordedFile) {
	type outcome struct{ path, foundAt string }
	first := map[outcome]*recordedFile{}
	for _, f := range files {
		key := outcome{f.Path, f.FoundAt}
		switch {
		case f.addr != 0 || f.data == nil && f.Refused == nil:
		case first[key] == nil:
			first[key], merged = f, append(merged, f)
		case len(f.data) == len(first[key].data):
			for _, part := range f.used.merged() {
				first[key].used.add(part)
			}
		}
	}
	return merged
}

func (r *Recording) manifest(f *filter) *manifest {
	p := r.Process
	m := &manifest{
		OS: p.OS, PID: p.PID, OwnPID: p.OwnPID, Time: p.Time, Started: p.Started, Resident: p.Resident, NotForked: p.NotForked, ByDebugger: p.ByDebugger, Locals: !p.LacksLocals, Auxv: p.Auxv,
		Footprint: describeFootprint(p.Footprint.Take(false)),
		Filtered:  convert(f.filtered, spanOf), Warnings: r.original.FileWarnings(), Crash: describeFaultNotes(p.Fault),
		CPU: cpu{Machine: uint16(p.Machine), Bits: 8 * int(p.CPU.WordSize), BigEndian: p.CPU.Order == binary.BigEndian},
	}
	for _, t := range r.threads {
		t.Regs = f.registers(t.Regs)
		m.Threads = append(m.Threads, describeThread(t))
	}
	for _, each := range p.Mappings {
		m.Mappings = append(m.Mappings, mapping{spanOf(each.Range), access(each.Read, each.Write, each.Execute), each.Path, each.FileOffset, each.Deleted})
	}
	for name, reason := range faultReasons {
		for _, lost := range r.faults[reason].merged() {
			m.Faults = append(m.Faults, fault{spanOf(lost), name})
		}
	}
	slices.SortFunc(m.Faults, func(a, b fault) int { return cmp.Compare(a.Range[0], b.Range[0]) })
	for _, gap := range p.Gaps {
		m.Losses = append(m.Losses, loss{gap.What, gap.Why.Error(), string(gap.Fix())})
	}
	return m
}

func access(read, write, execute bool) string {
	var letters []byte
	for i, allowed := range [...]bool{read, write, execute} {
		if allowed {
			letters = append(letters, "rwx"[i])
		}
	}
	return string(letters)
}

func describeThread(t process.Thread) thread {
	described := thread{
		TID: t.TID, Name: t.Name, PC: t.Regs.PC, Registers: map[uint8]mem.Addr{},
		ThreadPointer: t.ThreadPointer, Blocked: mem.Addr(t.Blocked), Error: errorText(t.Err),
		SolarisContext: t.SolarisContext,
	}
	for reg := range arch.Reg(arch.MaxRegs) {
		if value, known := t.Regs.Get(reg); known {
			described.Registers[uint8(reg)] = value
		}
	}
	if s := t.Fatal; s != nil {
		described.Fatal = &signal{s.Number, s.Name, s.Code, s.Fault, nil, string(s.Access), s.SenderPID, s.SenderUID}
		if s.HasAddr {
			described.Fatal.Address = new(s.Addr)
		}
	}
	return described
}

func describeModule(m *process.Module, recorded *recordedModule) module {
	status := m.Status()
	described := module{
		Range: spanOf(m.Range), Path: m.Path, Bias: mem.Addr(m.Bias), BuildID: m.Layout.BuildID, Entry: m.Layout.Entry,
		EHFrameHeader: spanOf(m.Layout.EHFrameHeader), EHFrame: spanOf(recorded.ehFrame),
		Exports: recorded.allExports(), Names: recorded.names, Lines: recorded.lines,
		Symbols: slices.SortedFunc(maps.Keys(recorded.symbols), func(a, b symbol) int {
			return cmp.Or(slices.Compare(a.Range[:], b.Range[:]), cmp.Compare(a.Name, b.Name))
		}),
		Found: found{status.File, string(status.Proof), errorText(status.Missing), status.InTarget, string(status.Symbols), status.DebugFile},
	}
	for _, s := range m.Layout.Segments {
		described.Segments = append(described.Segments, mapping{Range: spanOf(s.Range), Access: access(true, s.Write, s.Execute)})
	}
	return described
}

func errorText(err error) string {
	if err == nil {
		return ""
	}
	return err.Error()
}
