package findings

import (
	"strings"

	"corewalk/internal/model"
)

// interopMisuse words a broken rule for calls between native and managed code.
func interopMisuse(e *Evidence) []Finding {
	misuse := e.Crash.Misuse
	if misuse == nil || e.Crash.Thread == nil {
		return nil
	}
	finding := Finding{Kind: model.FindingInteropMisuse, Threads: []*model.Thread{e.Crash.Thread}, Bearing: ExplainsFault}
	exception := misuse.Exception[strings.LastIndexByte(misuse.Exception, '.')+1:]
	switch misuse.Kind {
	case model.MisuseUnattached:
		finding.Summary = "a JNIEnv was used on a thread that is not attached to the JVM"
		finding.Evidence = []string{"a JNIEnv is valid only on its own thread, and only until that detaches or destroys the JVM"}
		finding.Next = "keep the JavaVM and not the JNIEnv, and get each thread's own from GetEnv or AttachCurrentThread"
	case model.MisuseFailedLookup:
		finding.Summary = "a JNI look-up failed with " + exception
		if misuse.Missing != "" {
			finding.Summary += " (" + misuse.Missing + ")"
		}
		finding.Evidence = []string{"the look-up returned null, and the native code went on with the exception pending"}
		finding.Next = "correct the name or signature, which javap -s prints, and test what FindClass, GetMethodID and GetFieldID return"
	case model.MisusePendingException:
		finding.Summary = "native code went on with " + exception + " pending"
		finding.Evidence = []string{"a JNI call that throws returns null"}
		finding.Next = "call ExceptionCheck after each JNI call that can throw; -Xcheck:jni names those that lack it"
	case model.MisuseDeletedReference:
		finding.Summary = "a deleted or cleared JNI reference was used"
		finding.Evidence = []string{"the call was given a reference that no longer leads to an object"}
		finding.Next = "look for an early DeleteGlobalRef or DeleteLocalRef, and pass a weak reference through NewLocalRef and test the result; -Xcheck:jni checks each"
	case model.MisuseFreedResult:
		finding.Summary = "the string that " + misuse.Function + " returned is not the caller's to free"
		finding.Evidence = []string{"a P/Invoke that is declared to return string frees the native one"}
		finding.Next = "declare it to return IntPtr, and read that with Marshal.PtrToStringAnsi"
	}
	if misuse.Likely {
		finding.Summary = "probably " + finding.Summary
	}
	return []Finding{finding}
}
