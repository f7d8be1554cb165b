package pack

import (
	"archive/zip"
	"bytes"
	"cmp"
	"debug/elf"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"path"
	"strconv"
	"strings"

	"corewalk/internal/arch"
	"corewalk/internal/mem"
	"corewalk/internal/model"
	"corewalk/internal/process"
)

// maxManifest bounds the manifest, which takes many times its size once decoded. That is room for 100,000 threads.
const maxManifest = 128 << 20

// Is reports whether a file that begins with head is a pack.
func Is(head []byte) bool {
	const nameAt = 30
	return bytes.HasPrefix(head, []byte("PK\x03\x04")) && len(head) > nameAt && bytes.HasPrefix(head[nameAt:], []byte(versionEntry))
}

// Open reads a pack, and keeps none of data. Its errors continue a sentence that begins with the file's name.
func Open(data []byte) (*process.Process, error) {
	entries, err := unzip(data)
	if err != nil {
		return nil, fmt.Errorf("is a pack that is damaged or cut off: %w", err)
	}
	if written, err := strconv.Atoi(strings.TrimSpace(string(entries[versionEntry]))); err == nil && written > version {
		return nil, fmt.Errorf("is a pack of version %d, and this corewalk reads up to version %d: get a newer one", written, version)
	}
	var m manifest
	if err := json.Unmarshal(entries[manifestEntry], &m); err != nil {
		return nil, fmt.Errorf("is a pack with a damaged manifest: %w", err)
	}
	var order binary.ByteOrder = binary.LittleEndian
	if m.CPU.BigEndian {
		order = binary.BigEndian
	}
	cpu, err := arch.ForMachine(elf.Machine(m.CPU.Machine), elf.Class(m.CPU.Bits/32), order)
	if err != nil {
		return nil, fmt.Errorf("is a pack that this corewalk can't read: %w", err)
	}
	p, err := m.process(cpu, entries)
	if err != nil {
		return nil, fmt.Errorf("is a damaged pack: %w", err)
	}
	return p, nil
}

func unzip(data []byte) (map[string][]byte, error) {
	reader, err := zip.NewReader(bytes.NewReader(data), int64(len(data)))
	if err != nil {
		return nil, err
	}
	var total uint64
	for _, member := range reader.File {
		size := member.UncompressedSize64
		if total += min(size, MaxSize+1); total > MaxSize || member.Name == manifestEntry && size > maxManifest {
			return nil, fmt.Errorf("%s takes it past the limit of %d MiB, or %d MiB for the manifest", member.Name, MaxSize>>20, maxManifest>>20)
		}
	}
	entries := map[string][]byte{}
	for _, member := range reader.File {
		// The reader checks both the size and the checksum.
		content, err := member.Open()
		if err == nil {
			entries[member.Name], err = io.ReadAll(content)
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w", member.Name, err)
		}
	}
	return entries, nil
}

func (m *manifest) process(cpu *arch.CPU, entries map[string][]byte) (*process.Process, error) {
	p := &process.Process{
		Kind: model.TargetPack, PID: m.PID, OwnPID: m.OwnPID, OS: m.OS, CPU: cpu, Machine: elf.Machine(m.CPU.Machine),
		Time: m.Time, Started: m.Started, Resident: m.Resident, NotForked: m.NotForked, ByDebugger: m.ByDebugger, Auxv: m.Auxv, LacksLocals: !m.Locals, PackedWarnings: m.Warnings,
		Fault: m.Crash.restore(), Footprint: m.Footprint.restore,
	}
	for _, loss := range m.Losses {
		p.Gaps = append(p.Gaps, model.Gap{What: loss.What, Why: model.Because(loss.Why, cmp.Or(model.Fix(loss.Fix), model.FixUseCore))})
	}
	threads := process.Still(convert(m.Threads, thread.restore))
	p.Mappings = convert(m.Mappings, mapping.restore)
	p.CPU = process.FittedCPU(cpu, p.Mappings)
	for i := range m.Modules {
		p.Modules = append(p.Modules, m.Modules[i].restore(entries))
	}
	if len(threads) == 0 || !inOrder(m.Mappings, func(m mapping) span { return m.Range }) || !inOrder(m.Modules, func(m module) span { return m.Range }) {
		return nil, errors.New("it has no threads, or its mappings are out of order")
	}
	held, err := decodeRuns(entries[memoryEntry])
	if err != nil {
		return nil, fmt.Errorf("%s: %w", memoryEntry, err)
	}
	memory := &storedMemory{process: p, held: held, faults: m.Faults, filtered: convert(m.Filtered, span.toRange)}
	p.Memory = &mem.Memory{Source: memory, Order: cpu.Order, WordSize: cpu.WordSize}
	p.Backend, p.Executable = threads, p.ModuleAt(p.Entry())
	p.Files = &storedFiles{files: m.Files, entries: entries, memory: memory}
	return p, nil
}

// convert returns nil for no items.
func convert[From, To any](items []From, each func(From) To) (converted []To) {
	for _, item := range items {
		converted = append(converted, each(item))
	}
	return converted
}

func inOrder[T any](items []T, rangeOf func(T) span) bool {
	var end mem.Addr
	for _, item := range items {
		s := rangeOf(item)
		if s[0] < end || s[1] < s[0] {
			return false
		}
		end = s[1]
	}
	return true
}

func (t thread) restore() process.Thread {
	restored := process.Thread{
		TID: t.TID, Name: t.Name, ThreadPointer: t.ThreadPointer, Blocked: arch.SignalSet(t.Blocked), Err: textError(t.Error),
		SolarisContext: t.SolarisContext,
	}
	restored.Regs.PC = t.PC
	for reg, value := range t.Registers {
		restored.Regs.Set(arch.Reg(reg), value)
	}
	if s := t.Fatal; s != nil {
		restored.Fatal = &arch.Signal{
			Number: s.Number, Name: s.Name, Code: s.Code, Fault: s.Fault, Access: arch.Access(s.Access), SenderPID: s.SenderPID, SenderUID: s.SenderUID,
		}
		if s.Address != nil {
			restored.Fatal.Addr, restored.Fatal.HasAddr = *s.Address, true
		}
	}
	return restored
}

func (m mapping) restore() process.Mapping {
	return process.Mapping{
		Range: m.Range.toRange(), Path: m.Path, FileOffset: m.Offset, Deleted: m.Deleted,
		Read: strings.Contains(m.Access, "r"), Write: strings.Contains(m.Access, "w"), Execute: strings.Contains(m.Access, "x"),
	}
}

func (m *module) restore(entries map[string][]byte) *process.Module {
	layout := process.Layout{BuildID: m.BuildID, Entry: m.Entry, EHFrameHeader: m.EHFrameHeader.toRange()}
	for _, segment := range m.Segments {
		s := segment.restore()
		layout.Segments = append(layout.Segments, process.Segment{Range: s.Range, Write: s.Write, Execute: s.Execute})
	}
	return &process.Module{
		Range: m.Range.toRange(), Path: m.Path, Name: path.Base(m.Path), Bias: mem.Offset(m.Bias), Layout: layout,
		Tables: &storedModule{stored: m, debugFrame: entries[m.DebugFrame]},
	}
}

func textError(text string) error {
	if text == "" {
		return nil
	}
	return errors.New(text)
}
