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
	c := &Contents{recording: r}
	c.filter = sync.OnceValue(func() *filter { return newFilter(r, walked, c.memory) })
	all := walked.stacks.merged()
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

// entry is a member of the archive.
type entry struct {
	name string
	data []byte
}

// Encode returns the pack.
func (c *Contents) Encode() ([]byte, error) {
	m, entries := c.describe()
	text, err := json.Marshal(m)
	if err != nil {
		return nil, err
	}
	return archive(append([]entry{{versionEntry, fmt.Appendln(nil, version)}, {manifestEntry, text}}, entries...))
}

// Open returns the process that the pack would hold, without the cost of an archive.
func (c *Contents) Open() (*process.Process, error) {
	m, entries := c.describe()
	byName := map[string][]byte{}
	for _, e := range entries {
		byName[e.name] = e.data
	}
	return m.process(c.recording.Process.CPU, byName)
}

func (c *Contents) describe() (*manifest, []entry) {
	r, f := c.recording, c.filter()
	m, entries := r.manifest(f), []entry{{memoryEntry, f.apply(c.memory).encode()}}
	for i, recorded := range r.modules {
		described := describeModule(r.Process.Modules[i], recorded)
		if recorded.debugFrame != nil {
			described.DebugFrame = "debug_frame/" + strconv.Itoa(i)
			entries = append(entries, entry{described.DebugFrame, recorded.debugFrame})
		}
		m.Modules = append(m.Modules, described)
	}
	for i, f := range mergeFiles(r.files) {
		if f.data != nil {
			var used runs
			for _, part := range f.used.merged() {
				used = append(used, run{part.Start, f.data[part.Start:part.End]})
			}
			f.Entry = "files/" + strconv.Itoa(i)
			entries = append(entries, entry{f.Entry, used.encode()})
		}
		m.Files = append(m.Files, f.file)
	}
	return m, entries
}

func archive(entries []entry) ([]byte, error) {
	var buffer bytes.Buffer
	var total int
	writer := zip.NewWriter(&buffer)
	for _, e := range entries {
		if total += len(e.data); total > MaxSize {
			return nil, fmt.Errorf("the pack would hold more than its limit of %d MiB", MaxSize>>20)
		}
		header := &zip.FileHeader{Name: e.name, Method: zip.Deflate}
		if e.name == versionEntry {
			header.Method = zip.Store
		}
		member, err := writer.CreateHeader(header)
		if err != nil {
			return nil, err
		}
		if _, err := member.Write(e.data); err != nil {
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
		OS: p.OS, PID: p.PID, OwnPID: p.OwnPID, Time: p.Time, Started: p.Started, Locals: !p.LacksLocals, Auxv: map[uint64]mem.Addr{},
		CPU: cpu{Machine: uint16(p.Machine), Bits: 8 * int(p.CPU.WordSize), BigEndian: p.CPU.Order == binary.BigEndian},
	}
	for key, value := range p.Auxv {
		m.Auxv[uint64(key)] = mem.Addr(value)
	}
	for _, t := range r.threads {
		t.Regs = f.registers(t.Regs)
		m.Threads = append(m.Threads, describeThread(t))
	}
	for _, filtered := range f.filtered {
		m.Filtered = append(m.Filtered, spanOf(filtered))
	}
	for _, each := range p.Mappings {
		m.Mappings = append(m.Mappings, mapping{spanOf(each.Range), access(each.Read, each.Write, each.Execute), each.Path, each.FileOffset, each.Deleted})
	}
	for name, reason := range faultReasons() {
		if set := r.faults[reason]; set != nil {
			for _, lost := range set.merged() {
				m.Faults = append(m.Faults, fault{spanOf(lost), name})
			}
		}
	}
	slices.SortFunc(m.Faults, func(a, b fault) int { return cmp.Compare(a.Range[0], b.Range[0]) })
	for _, gap := range p.Gaps {
		m.Losses = append(m.Losses, loss{gap.What, gap.Why.Error(), string(gap.Fix())})
	}
	return m
}

func faultReasons() map[string]mem.Reason {
	return map[string]mem.Reason{reasonUnmapped: mem.Unmapped, reasonCutOff: mem.CutOff, reasonFileMissing: mem.FileMissing, reasonUncopied: mem.Uncopied}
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
		TID: t.TID, Name: t.Name, PC: mem.Addr(t.Regs.PC), Registers: map[uint8]mem.Addr{},
		ThreadPointer: mem.Addr(t.ThreadPointer), Blocked: mem.Addr(t.Blocked), Error: errorText(t.Err),
		SolarisContext: mem.Addr(t.SolarisContext),
	}
	for reg := range arch.Reg(arch.MaxRegs) {
		if value, known := t.Regs.Get(reg); known {
			described.Registers[uint8(reg)] = mem.Addr(value)
		}
	}
	if s := t.Fatal; s != nil {
		described.Fatal = &signal{s.Number, s.Name, s.Code, s.Fault, nil, string(s.Access), s.SenderPID, s.SenderUID}
		if s.HasAddr {
			described.Fatal.Address = new(mem.Addr(s.Addr))
		}
	}
	return described
}

func describeModule(m *process.Module, recorded *recordedModule) module {
	status := m.Status()
	described := module{
		Range: spanOf(m.Range), Path: m.Path, Bias: mem.Addr(m.Bias), BuildID: m.Layout.BuildID, Entry: mem.Addr(m.Layout.Entry),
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
