// Package crashtest runs small programs that crash, and tests what corewalk says of their cores, packs and logs.
package crashtest
