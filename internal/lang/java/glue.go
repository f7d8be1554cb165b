package java

import (
	"regexp"
	"strings"

	"corewalk/internal/model"
	"corewalk/internal/prefix"
)

// isGlue reports whether a method only passes a call on: to a lambda, through a method handle, or to and from native code.
func isGlue(class, method string) bool {
	if jna, ok := strings.CutPrefix(class, "com.sun.jna."); ok {
		return prefix.Any(jna, "Function", "Library$", "CallbackReference", "Native$") || jna == "Native" && strings.HasPrefix(method, "invoke")
	}
	if invoke, ok := strings.CutPrefix(class, "java.lang.invoke."); ok {
		return strings.HasPrefix(invoke, "LambdaForm$") || strings.HasSuffix(invoke, "$Holder") || strings.Contains(invoke, "$$Lambda")
	}
	return strings.Contains(class, "$$Lambda") || prefix.Any(class, "jdk.internal.foreign.abi.", "com.kenai.jffi.", "jnr.ffi.provider.")
}

// extractedHeader matches the classes that jextract makes of a header, and their members for variadic functions.
var extractedHeader = regexp.MustCompile(`_h(?:_\d+)?(?:\$(\w+))?$`)

// calleeOf returns the name of the C function for which a generated method may stand, or "".
func calleeOf(class, method string) string {
	if strings.Contains(class, "$jnr$ffi$") || strings.HasPrefix(class[strings.LastIndexByte(class, '.')+1:], "$Proxy") {
		name, _, _ := strings.Cut(method, "$") // JNR has a second method where it must convert arguments
		return name
	}
	if !strings.Contains(class, "_h") {
		return ""
	}
	switch match := extractedHeader.FindStringSubmatch(class); {
	case match == nil:
		return ""
	case match[1] != "":
		return match[1]
	default:
		return method
	}
}

// dispatchLibrary matches the native halves of JNA and JNR, which they unpack under a new name in each run.
var dispatchLibrary = regexp.MustCompile(`^((lib)?jnidispatch|(lib)?jffi(-[\d.]+|\d*)|jna-?\d+)\.`)

// IsNativeGlue reports whether a native call only passes a call on between Java and C. The headers of JNI have such
// functions for C++.
func IsNativeGlue(f *model.Frame) bool {
	return prefix.Any(f.Function, "JNIEnv_::", "JavaVM_::") || prefix.Any(f.Module, "j", "libj") && dispatchLibrary.MatchString(f.Module)
}
