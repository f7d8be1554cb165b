package java

import (
	"cmp"
	"fmt"

	"corewalk/internal/lang"
	"corewalk/internal/model"
)

const throwable = "java.lang.Throwable"

// causeFields has the classes whose getCause returns a field of their own, in some release.
// Those with no name only narrow the type of what their superclass returns.
var causeFields = map[string]string{
	"java.awt.print.PrinterIOException":                        "mException",
	"java.io.UncheckedIOException":                             "",
	"java.io.WriteAbortedException":                            "detail",
	"java.lang.ClassNotFoundException":                         "ex",
	"java.lang.ExceptionInInitializerError":                    "exception",
	"java.lang.reflect.InvocationTargetException":              "target",
	"java.lang.reflect.UndeclaredThrowableException":           "undeclaredThrowable",
	"java.nio.file.DirectoryIteratorException":                 "",
	"java.rmi.RemoteException":                                 "detail",
	"java.rmi.activation.ActivationException":                  "detail",
	"java.rmi.server.ServerCloneException":                     "detail",
	"java.security.PrivilegedActionException":                  "exception",
	"javax.management.MBeanException":                          "exception",
	"javax.management.ReflectionException":                     "exception",
	"javax.management.RuntimeErrorException":                   "error",
	"javax.management.RuntimeMBeanException":                   "runtimeException",
	"javax.management.RuntimeOperationsException":              "runtimeException",
	"javax.management.remote.JMXProviderException":             "cause",
	"javax.management.remote.JMXServerErrorException":          "cause",
	"javax.naming.NamingException":                             "rootException",
	"javax.security.sasl.SaslException":                        "_exception",
	"javax.xml.bind.JAXBException":                             "linkedException",
	"javax.xml.crypto.KeySelectorException":                    "cause",
	"javax.xml.crypto.MarshalException":                        "cause",
	"javax.xml.crypto.NoSuchMechanismException":                "cause",
	"javax.xml.crypto.URIReferenceException":                   "cause",
	"javax.xml.crypto.dsig.TransformException":                 "cause",
	"javax.xml.crypto.dsig.XMLSignatureException":              "cause",
	"javax.xml.parsers.FactoryConfigurationError":              "exception",
	"javax.xml.soap.SOAPException":                             "cause",
	"javax.xml.stream.FactoryConfigurationError":               "nested",
	"javax.xml.transform.TransformerException":                 "containedException",
	"javax.xml.transform.TransformerFactoryConfigurationError": "exception",
	"javax.xml.xpath.XPathException":                           "",
	"org.xml.sax.SAXException":                                 "exception",
}

func thrown(o lang.Object, runtime Runtime) lang.Thrown {
	return lang.Thrown{
		Message: o.Field("detailMessage"),
		Cause:   func() model.Value { return cause(o, runtime) },
		Frames:  func() ([]model.ExceptionFrame, error) { return stackTrace(o, runtime) },
	}
}

// cause reads what getCause would return. Under an unknown override it is the recorded cause, but never null.
func cause(o lang.Object, runtime Runtime) model.Value {
	var unknown error
	for _, class := range o.Lineage() {
		field, known := causeFields[class.Definition]
		if class.Definition == throwable {
			field, known = "cause", true
		}
		if !known {
			overrides, err := runtime.OverridesCause(o.Ref, class)
			if overrides {
				err = fmt.Errorf("unknown, since %s overrides getCause", class.Name)
			}
			unknown = cmp.Or(unknown, err)
		} else if base := o.As(class); field != "" && base.Has(field) {
			if cause := base.Field(field); !cause.Null() && !cause.Same(o) { // itself means that none has been set
				return cause.Value
			}
		}
		if class.Definition == throwable {
			break
		}
	}
	return model.Value{Err: unknown}
}

func stackTrace(o lang.Object, runtime Runtime) (frames []model.ExceptionFrame, err error) {
	const nativeLine = -2
	// The library makes the array only when the program asks for it. Any other empty one was set by the program.
	elements, record := o.Field("stackTrace"), o.Field("backtrace")
	if !record.Null() && (elements.Null() || elements.Len() == 0 && elements.Same(static(o, runtime, throwable, "UNASSIGNED_STACK"))) {
		return runtime.Backtrace(record)
	}
	for element := range elements.Buckets() {
		line := element.Int("lineNumber")
		frames = append(frames, model.ExceptionFrame{
			Class: element.Field("declaringClass").Name(), Function: element.Field("methodName").Name(),
			File: element.Field("fileName").Name(), Line: int(max(line, 0)), NativeMethod: line == nativeLine,
		})
	}
	return frames, nil
}
