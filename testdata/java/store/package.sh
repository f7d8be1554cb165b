# Makes three web applications. Each has its own copy of the classes in "common", as applications have of a library.
for application in store reports help; do
	mkdir -p "$application/WEB-INF/classes/com/example"
	cp -r com/example/common "$application/WEB-INF/classes/com/example"
done
mv com/example/store store/WEB-INF/classes/com/example
jar cf host.jar com/example/host
rm -r com
