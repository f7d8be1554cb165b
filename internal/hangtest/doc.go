// Package hangtest runs small programs that hang, and healthy ones that look like them, and tests what corewalk says of each.
package hangtest
