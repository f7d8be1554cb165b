# Puts the compiled classes where real programs have them: in a web application's folder, and in jars.
mkdir -p shop/WEB-INF/classes/com/example shop/WEB-INF/lib
mv com/example/shop shop/WEB-INF/classes/com/example
for library in HikariCP h2 slf4j-api slf4j-nop; do
	cp "/usr/share/java/$library.jar" shop/WEB-INF/lib
done
jar cf launcher.jar com/example/launcher
jar cf catalog.jar org/example/catalog
jar cf teams.jar net/example/teams
echo 'Premain-Class: stage.Console' > manifest
jar cfm console.jar manifest stage/Console.class
rm -r com org net
