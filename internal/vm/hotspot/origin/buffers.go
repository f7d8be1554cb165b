package origin

import (
	"strings"

	"corewalk/internal/model"
)

// UsesDirectBuffer reports whether the class library itself faulted on behalf of a buffer, whose bounds it has checked.
func UsesDirectBuffer(frames []*model.Frame) bool {
	for _, frame := range frames {
		if frame.Origin == model.OriginApplication {
			break
		}
		if strings.HasPrefix(frame.Class, "java.nio.Direct") {
			return true
		}
	}
	return false
}
