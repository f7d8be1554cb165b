package lines

import (
	"cmp"
	"path"
	"slices"
	"sort"

	"corewalk/internal/mem"
)

// lineProgram is a unit's line table: DWARF 5, section 6.2.
type lineProgram struct {
	unit        *unit
	directories []value
	files       []sourceFile
	rows        []row
}

type sourceFile struct {
	name      value
	directory uint64
}

type row struct {
	mem.Range
	file, line, column int32
}

func (p *lineProgram) at(pc mem.Addr) Position {
	after := sort.Search(len(p.rows), func(i int) bool { return p.rows[i].Start > pc })
	if after == 0 || !p.rows[after-1].Contains(pc) {
		return Position{}
	}
	found := p.rows[after-1]
	return p.position(uint64(found.file), int(found.line), int(found.column))
}

func (p *lineProgram) position(file uint64, line, column int) Position {
	if line <= 0 || file >= uint64(len(p.files)) {
		return Position{}
	}
	name := p.unit.text(p.files[file].name)
	if name == "" {
		return Position{}
	}
	if index := p.files[file].directory; !path.IsAbs(name) && index < uint64(len(p.directories)) {
		name = path.Join(p.unit.text(p.directories[index]), name)
	}
	return Position{name, line, max(column, 0)}
}

// lineHeader holds the parameters of the state machine.
type lineHeader struct {
	format
	instructionSize       mem.Addr
	lineBase              int32
	lineRange, firstShort uint8
	operandCounts         []byte
}

func (u *unit) lineProgram() *lineProgram {
	if u.program == nil {
		u.program = &lineProgram{unit: u}
		if u.root.lines.form != 0 && u.budget.spend(1) {
			u.program.read(int(u.root.lines.number))
		}
	}
	return u.program
}

func (p *lineProgram) read(offset int) {
	data, c, offsetSize := p.unit.contribution(".debug_line", offset)
	const stepsPerLineByte = 4 // for the memory that the rows take
	p.unit.charge(c, stepsPerLineByte*c.Left())
	h := lineHeader{format: p.unit.format}
	h.offsetSize, h.version = offsetSize, c.U16()
	if h.version >= 5 {
		h.addressSize, _ = mem.Offset(c.U8()), c.U8()
	}
	headerLength := c.Word(offsetSize)
	instructions := c.Pos() + int(headerLength)
	h.instructionSize = mem.Addr(c.U8())
	if h.version >= 4 {
		c.U8() // operations in an instruction
	}
	_, h.lineBase, h.lineRange, h.firstShort = c.U8(), int32(int8(c.U8())), c.U8(), c.U8()
	h.operandCounts = c.Bytes(int(h.firstShort) - 1)
	if h.version >= 5 {
		for _, directory := range h.readFileList(c, data) {
			p.directories = append(p.directories, directory.name)
		}
		p.files = h.readFileList(c, data)
	} else {
		p.readOldFileLists(c, data)
	}
	c.MoveTo(instructions)
	if c.Err() == nil && h.lineRange != 0 && h.version >= 2 && h.version <= 5 {
		p.run(c, &h)
		slices.SortFunc(p.rows, func(a, b row) int { return cmp.Compare(a.Start, b.Start) })
	}
}

func (h *lineHeader) readFileList(c *mem.Cursor, data []byte) (list []sourceFile) {
	const contentPath, contentDirectory = 1, 2
	columns := make([][2]uint64, c.U8())
	for i := range columns {
		columns[i] = [2]uint64{c.ULEB(), c.ULEB()}
	}
	for count := min(c.ULEB(), uint64(c.Left()/max(len(columns), 1))); count > 0 && c.Err() == nil; count-- {
		var file sourceFile
		for _, column := range columns {
			switch v := h.readValue(c, data, form(column[1])); column[0] {
			case contentPath:
				file.name = v
			case contentDirectory:
				file.directory = v.number
			}
		}
		list = append(list, file)
	}
	return list
}

// readOldFileLists reads the lists of DWARF 2 to 4, which count from one.
func (p *lineProgram) readOldFileLists(c *mem.Cursor, data []byte) {
	p.directories, p.files = []value{p.unit.root.directory}, []sourceFile{{}}
	for name := untilZero(c, data); len(name) > 0; name = untilZero(c, data) {
		p.directories = append(p.directories, value{form: formString, text: name})
	}
	for name := untilZero(c, data); len(name) > 0; name = untilZero(c, data) {
		p.files = append(p.files, sourceFile{value{form: formString, text: name}, c.ULEB()})
		c.ULEB() // time
		c.ULEB() // size
	}
}

// lineMachine is the state of a running line program.
type lineMachine struct {
	program *lineProgram
	// Each row lasts until the next one starts.
	current, previous row
	started, discard  bool
}

func (m *lineMachine) emit() {
	m.previous.End = m.current.Start
	if !m.started {
		m.started, m.discard = true, m.current.Start <= 1 || m.current.Start+2 < m.current.Start
	} else if !m.discard && linked(m.previous.Range) {
		m.program.rows = append(m.program.rows, m.previous)
	}
	m.previous = m.current
}

func (m *lineMachine) reset() { *m = lineMachine{program: m.program, current: row{file: 1, line: 1}} }

func (p *lineProgram) run(c *mem.Cursor, h *lineHeader) {
	const extended, copyRow, advancePC, advanceLine, setFile, setColumn, constAddPC, fixedAdvancePC = 0, 1, 2, 3, 4, 5, 8, 9
	m := lineMachine{program: p}
	m.reset()
	for now := &m.current; c.Left() > 0; {
		switch op := c.U8(); {
		case op >= h.firstShort:
			now.Start += mem.Addr((op-h.firstShort)/h.lineRange) * h.instructionSize
			now.line += h.lineBase + int32((op-h.firstShort)%h.lineRange)
			m.emit()
		case op == extended:
			m.extended(mem.NewCursor(c.Bytes(int(c.ULEB())), h.order))
		case op == copyRow:
			m.emit()
		case op == advancePC:
			now.Start += mem.Addr(c.ULEB()) * h.instructionSize
		case op == advanceLine:
			now.line += int32(c.SLEB())
		case op == setFile:
			now.file = int32(c.ULEB())
		case op == setColumn:
			now.column = int32(c.ULEB())
		case op == constAddPC:
			now.Start += mem.Addr((255-h.firstShort)/h.lineRange) * h.instructionSize
		case op == fixedAdvancePC:
			now.Start += mem.Addr(c.U16())
		default:
			for range h.operandCounts[op-1] {
				c.ULEB()
			}
		}
	}
}

func (m *lineMachine) extended(c *mem.Cursor) {
	const endSequence, setAddress = 1, 2
	switch c.U8() {
	case endSequence:
		m.emit()
		m.reset()
	case setAddress:
		m.current.Start = mem.Addr(c.Word(mem.Offset(c.Left())))
	}
}
