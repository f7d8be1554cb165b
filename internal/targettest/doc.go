// Package targettest tests the corewalk binary on targets as they really arrive: wrapped, moved,
// damaged, in containers, captured and packed.
package targettest
