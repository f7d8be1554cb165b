// Package checks reads the failed checks of common libraries: glibc, libstdc++, GLib and glog.
package checks

import (
	"corewalk/internal/model"
	"corewalk/internal/vm/fatal/scene"
)

// Read returns nil unless one of those libraries gave up.
func Read(s *scene.Scene) *model.Failure {
	if s.Crash.Message != "" { // glibc has aborted, even if one of the others had called it
		return readGlibc(s)
	}
	for _, read := range []func(*scene.Scene) *model.Failure{readLibstdcxx, readGLib, readGlog} {
		if failure := read(s); failure != nil {
			return failure
		}
	}
	return nil
}
