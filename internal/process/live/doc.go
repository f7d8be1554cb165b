// Package live reads a running Linux process, and leaves it as it was found.
package live
