package spill

import (
	"fmt"
	"os"

	"corewalk/internal/model"
	"corewalk/internal/process/unpack"
)

// NewCopy returns a private file with no name, for a copy of a running process of about so many bytes. A folder that is
// held in memory will do only with room for two such: the process may share corewalk's limit, and be killed for it.
func (s *Space) NewCopy(bytes int64) (*os.File, error) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	most, _ := s.room()
	folder := s.findDisk()
	if err := folder.lack(bytes, 2*bytes <= most); err != nil {
		return nil, fmt.Errorf("a private copy of the process needs about %s, and %s %w; set TMPDIR to a folder on a disk with room", model.ByteSize(bytes), folder.folder, err)
	}
	return unpack.NewScratchIn(folder.folder)
}
