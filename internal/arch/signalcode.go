package arch

// Values of si_code for a bad access.
const (
	codeNoMapping, codeDenied = 1, 2 // of SIGSEGV
	codeNoPage, codeObject    = 2, 3 // of SIGBUS; Solaris uses the second
)

// FoundNoMapping reports whether the kernel said that nothing was mapped at the address.
func (s Signal) FoundNoMapping() bool { return s.Name == "SIGSEGV" && s.Code == codeNoMapping }

// WasDenied reports whether the kernel said that the mapping at the address forbids the access.
func (s Signal) WasDenied() bool { return s.Name == "SIGSEGV" && s.Code == codeDenied }

// FoundNoPage reports whether a mapping had no page for the address, as opposed to a misaligned access or bad memory.
// A handler that asked for no details leaves no code.
func (s Signal) FoundNoPage() bool {
	return s.Name == "SIGBUS" && s.HasAddr && (s.Code == codeNoPage || s.Code == codeObject || s.Code == 0)
}
