package java

import (
	"strings"

	"corewalk/internal/model"
)

// MaxMissing bounds the name of what a look-up did not find.
const MaxMissing = 120

// MisuseAfter returns the rule that native code broke, if it made a JNI call with an exception pending, and that faulted.
// It is nil if the exception does not explain the fault.
func MisuseAfter(exception string, cause model.Cause) *model.Misuse {
	switch {
	case exception == "java.lang.NoSuchMethodError", exception == "java.lang.NoSuchFieldError", exception == "java.lang.NoClassDefFoundError":
		return &model.Misuse{Kind: model.MisuseFailedLookup, Exception: exception}
	case cause == model.CauseNullPointer:
		return &model.Misuse{Kind: model.MisusePendingException, Exception: exception}
	default:
		return nil
	}
}

// MissingMember tidies the message of a failed look-up, in which some releases spell the class as in a descriptor.
func MissingMember(message string) string {
	message = strings.TrimPrefix(message, "static ")
	if class, member, ok := strings.Cut(message, ";."); ok && strings.HasPrefix(class, "L") {
		return class[1:] + "." + member
	}
	return message
}
