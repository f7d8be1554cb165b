package core

import (
	"debug/elf"
	"encoding/binary"
	"encoding/json"
	"io"
	"path"
	"slices"
	"time"

	"corewalk/internal/mem"
	"corewalk/internal/model"
	"corewalk/internal/native/elfimage"
	"corewalk/internal/process"
)

// The note in which corewalk records what Linux cores have no place for.
const (
	ownOwner              = "COREWALK"
	noteCapture elf.NType = 1
)

// captureNote is the JSON content of that note.
type captureNote struct {
	Time      time.Time        `json:"time"`
	Started   time.Time        `json:"started"`
	Resident  int64            `json:"resident,omitempty"`
	NotForked bool             `json:"not_forked,omitempty"`
	Threads   []capturedThread `json:"threads"`
	// Memory is left unread until it is asked for, since it can be long. Early captures lack it.
	Memory json.RawMessage `json:"memory,omitempty"`
}

type capturedThread struct {
	TID  int    `json:"tid"`
	Name string `json:"name"`
	// A thread that was not stopped has no NT_PRSTATUS, and either PC and SP or Error.
	PC    mem.Addr `json:"pc,omitempty"`
	SP    mem.Addr `json:"sp,omitempty"`
	Error string   `json:"error,omitempty"`
}

// Dump describes a core to be written.
type Dump struct {
	// Header gives the word size, byte order and machine.
	Header   elfimage.Header
	Process  *process.Process
	Auxv     []byte
	Threads  []DumpedThread
	Segments []DumpedSegment
	// Residency may be nil.
	Residency *model.Residency
}

// DumpedThread is a thread with its register sets as the kernel gives them.
type DumpedThread struct {
	process.Thread
	// Regset is nil for a thread that was not stopped.
	Regset, FloatRegset []byte
}

// DumpedSegment is a mapping, and where the core holds its first Saved bytes.
type DumpedSegment struct {
	process.Mapping
	Offset, Saved int64
}

// Part returns the segment's bytes between two distances from its start.
func (s DumpedSegment) Part(from, to mem.Offset) DumpedSegment {
	s.Mapping = part(s.Mapping, mem.Range{Start: s.Start.Add(from), End: s.Start.Add(to)})
	s.Offset, s.Saved = s.Offset+int64(from), max(min(s.Saved, int64(to))-int64(from), 0)
	return s
}

// HeadRoom returns the bytes to leave for the head before the first segment's. It allows for splitting
// each thread's stack at a guard page, and a few segments more.
func (d *Dump) HeadRoom() int64 {
	const perThread, spare, page = 2 * 56, 16 << 10, 4096
	header, tables := d.head(0)
	return int64(mem.Addr(len(header) + len(tables) + perThread*len(d.Threads) + spare).AlignUp(page))
}

// WriteHead writes the headers and notes of a core whose segments' bytes lie from room to end, and returns
// the file's length. They come first, so that a copy which is cut short still opens, unless they have outgrown room.
func (d *Dump) WriteHead(file io.WriterAt, room, end int64) (int64, error) {
	header, tables := d.head(0)
	at := int64(len(header))
	if at+int64(len(tables)) > room {
		header, tables = d.head(end)
		at, end = end, end+int64(len(tables))
	}
	if _, err := file.WriteAt(header, 0); err != nil {
		return 0, err
	}
	_, err := file.WriteAt(tables, at)
	return end, err
}

// head returns the ELF header, and the program headers and notes, which belong at tablesAt or else right after it.
func (d *Dump) head(tablesAt int64) (header, tables []byte) {
	word, notes := int(d.Header.WordSize()), d.notes()
	headerSize, segmentSize, sectionSize := 40+3*word, 8+6*word, 16+6*word
	count := len(d.Segments) + 1

	e := d.encoder()
	e.raw([]byte{0x7f, 'E', 'L', 'F', byte(d.Header.Class), byte(e.dataEncoding()), byte(elf.EV_CURRENT)}, elf.EI_NIDENT)
	e.u16(int(elf.ET_CORE), int(d.Header.Machine))
	e.u32(int(elf.EV_CURRENT))
	const manySegments = 0xffff
	if count < manySegments {
		tablesAt = max(tablesAt, int64(headerSize))
		e.words(0, uint64(tablesAt), 0)
		e.u32(0)
		e.u16(headerSize, segmentSize, count, 0, 0, 0)
	} else { // the count moves to sh_info of a lone section header
		tablesAt = max(tablesAt, int64(headerSize+sectionSize))
		e.words(0, uint64(tablesAt), uint64(headerSize))
		e.u32(0)
		e.u16(headerSize, segmentSize, manySegments, sectionSize, 1, 0)
		e.u32(0, 0)
		e.words(0, 0, 0, 1)
		e.u32(0, count)
		e.words(0, 0)
	}
	header, e = e.data, d.encoder()
	e.segment(elfimage.Segment{Type: elf.PT_NOTE, Offset: uint64(tablesAt) + uint64(count*segmentSize), FileSize: uint64(len(notes)), Align: 4})
	for _, s := range d.Segments {
		e.segment(elfimage.Segment{Type: elf.PT_LOAD, Flags: s.flags(), Offset: uint64(s.Offset), FileSize: uint64(s.Saved), Range: s.Range, Align: 4096})
	}
	return header, append(e.data, notes...)
}

func (s *DumpedSegment) flags() (flags elf.ProgFlag) {
	if s.Read {
		flags |= elf.PF_R
	}
	if s.Write {
		flags |= elf.PF_W
	}
	if s.Execute {
		flags |= elf.PF_X
	}
	return flags
}

func (d *Dump) notes() []byte {
	e, p := d.encoder(), d.Process
	e.note("CORE", elf.NT_PRPSINFO, d.processInfo())
	own := captureNote{Time: p.Time, Started: p.Started, Resident: p.Resident, NotForked: p.NotForked, Memory: encodeResidency(d.Residency)}
	for _, t := range d.Threads {
		captured := capturedThread{TID: t.TID, Name: t.Name}
		switch {
		case t.Err != nil:
			captured.Error = t.Err.Error()
		case t.Regset == nil:
			captured.PC = t.Regs.PC
			captured.SP, _ = t.Regs.Get(p.CPU.SP)
		default:
			d.threadNotes(e, t)
		}
		own.Threads = append(own.Threads, captured)
	}
	e.note("CORE", noteAuxv, d.Auxv)
	e.note("CORE", noteFiles, d.files())
	text, _ := json.Marshal(own) // plain data can't fail
	e.note(ownOwner, noteCapture, text)
	return e.data
}

func (d *Dump) threadNotes(e *encoder, t DumpedThread) {
	_, tidAt, registersAt := statusLayout(d.Header.WordSize())
	status := d.encoder()
	status.raw(nil, tidAt-int(d.Header.WordSize()))
	status.words(uint64(t.Blocked))
	status.u32(t.TID)
	status.raw(nil, registersAt-len(status.data))
	status.raw(t.Regset, len(t.Regset)+int(d.Header.WordSize()))
	e.note("CORE", elf.NT_PRSTATUS, status.data)
	if t.FloatRegset != nil {
		e.note("CORE", elf.NT_FPREGSET, t.FloatRegset)
	}
	if d.Header.Machine == elf.EM_AARCH64 {
		tls := d.encoder()
		tls.words(uint64(t.ThreadPointer))
		e.note("LINUX", noteARMTLS, tls.data)
	}
}

// processInfo returns a struct elf_prpsinfo, with the program's name in place of its arguments.
func (d *Dump) processInfo() []byte {
	var program string
	if d.Process.Executable != nil {
		program = d.Process.Executable.Path
	}
	e := d.encoder()
	e.raw(nil, 3*int(d.Header.WordSize())) // state, flags, user and group
	e.u32(d.Process.OwnPID, 0, 0, 0)
	name := path.Base(program)
	e.raw([]byte(name[:min(len(name), 15)]), 16)
	e.raw([]byte(program[:min(len(program), 79)]), 80)
	return e.data
}

func (d *Dump) files() []byte {
	const pageSize = 4096
	files := slices.DeleteFunc(slices.Clone(d.Segments), func(s DumpedSegment) bool { return s.Path == "" })
	e := d.encoder()
	e.words(uint64(len(files)), pageSize)
	for _, s := range files {
		e.words(uint64(s.Start), uint64(s.End), uint64(s.FileOffset/pageSize))
	}
	for _, s := range files {
		if s.Deleted {
			s.Path += process.DeletedMark
		}
		e.raw([]byte(s.Path), len(s.Path)+1)
	}
	return e.data
}

// encoder appends values in the target's word size and byte order.
type encoder struct {
	data  []byte
	order binary.AppendByteOrder
	wide  bool
}

func (d *Dump) encoder() *encoder {
	e := &encoder{order: binary.LittleEndian, wide: d.Header.Class == elf.ELFCLASS64}
	if d.Header.Order == binary.BigEndian {
		e.order = binary.BigEndian
	}
	return e
}

func (e *encoder) dataEncoding() elf.Data {
	if e.order == binary.BigEndian {
		return elf.ELFDATA2MSB
	}
	return elf.ELFDATA2LSB
}

// raw appends data, padded with zeros to size.
func (e *encoder) raw(data []byte, size int) {
	e.data = append(append(e.data, data...), make([]byte, size-len(data))...)
}

func (e *encoder) u16(values ...int) {
	for _, value := range values {
		e.data = e.order.AppendUint16(e.data, uint16(value))
	}
}

func (e *encoder) u32(values ...int) {
	for _, value := range values {
		e.data = e.order.AppendUint32(e.data, uint32(value))
	}
}

func (e *encoder) words(values ...uint64) {
	for _, value := range values {
		if e.wide {
			e.data = e.order.AppendUint64(e.data, value)
		} else {
			e.data = e.order.AppendUint32(e.data, uint32(value))
		}
	}
}

func (e *encoder) segment(s elfimage.Segment) {
	if e.u32(int(s.Type)); e.wide {
		e.u32(int(s.Flags))
	}
	if e.words(s.Offset, uint64(s.Start), 0, s.FileSize, uint64(s.Size())); !e.wide {
		e.u32(int(s.Flags))
	}
	e.words(s.Align)
}

func (e *encoder) note(owner string, kind elf.NType, data []byte) {
	e.u32(len(owner)+1, len(data), int(kind))
	e.raw([]byte(owner), (len(owner)+4)&^3)
	e.raw(data, (len(data)+3)&^3)
}
