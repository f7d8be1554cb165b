package process

import (
	"bytes"
	"debug/elf"
	"errors"
	"fmt"
)

// mapped returns the file that a runtime has accepted for a path, or else one that proves itself, or nil.
func (f *foundFiles) mapped(path string) *File {
	f.mutex.RLock()
	file, tried := f.byPath[path]
	f.mutex.RUnlock()
	if tried {
		return file
	}
	f.proving.Lock()
	defer f.proving.Unlock()
	if pages := f.heldPages(path); len(pages) >= fewestPages {
		_, _ = f.OpenFile(path, func(data []byte) error { return comparePages(pages, data) })
	}
	f.mutex.Lock()
	defer f.mutex.Unlock()
	file = f.byPath[path]
	f.byPath[path] = file
	return file
}

// A core saves a whole mapping once the process has changed any page of it. The many pages that are
// still as they were then identify the file, such as a runtime's archive of classes: they are full of
// pointers into its other parts, and so none is the same in another archive.
const (
	filePage               = 4096
	fewestPages, mostPages = 16, 4096
)

// heldPages returns some pages that the target holds of a file, by offset. Empty ones prove nothing.
func (f *foundFiles) heldPages(path string) map[int64][]byte {
	pages, empty := map[int64][]byte{}, make([]byte, filePage)
	for _, mapping := range f.process.Mappings {
		if mapping.Path != path || !mapping.Write {
			continue
		}
		for addr := mapping.Start; addr < mapping.End && addr-mapping.Start < mostPages*filePage && len(pages) < mostPages; addr += filePage {
			page, err := f.process.origin.Held.Bytes(addr, filePage)
			if err != nil {
				break
			}
			if !bytes.Equal(page, empty) {
				pages[mapping.FileOffset+int64(addr-mapping.Start)] = page
			}
		}
	}
	return pages
}

func comparePages(pages map[int64][]byte, data []byte) error {
	if bytes.HasPrefix(data, []byte(elf.ELFMAG)) {
		return errors.New("two builds of a library can share most of their pages")
	}
	same := 0
	for offset, page := range pages {
		if offset >= 0 && offset < int64(len(data)) && bytes.HasPrefix(data[offset:], page) {
			same++
		}
	}
	if same < max(fewestPages, len(pages)/4) {
		return fmt.Errorf("only %d of the %d pages that the core holds of it are the same", same, len(pages))
	}
	return nil
}
