package com.example.launcher;

import java.io.File;
import org.apache.catalina.Context;
import org.apache.catalina.startup.Tomcat;
import org.apache.tomcat.util.scan.StandardJarScanner;

/** Runs the web application in the folder "shop" on Tomcat. */
public class Launcher {
    public static void main(String[] args) throws Exception {
        Tomcat tomcat = new Tomcat();
        tomcat.setBaseDir("tomcat");
        tomcat.setPort(8080);
        tomcat.getConnector().setProperty("address", "127.0.0.1");
        tomcat.getConnector().setProperty("maxThreads", "16");
        tomcat.setAddDefaultWebXmlToWebapp(false);
        Context context = tomcat.addWebapp("", new File("shop").getAbsolutePath());
        ((StandardJarScanner) context.getJarScanner()).setJarScanFilter((type, name) -> false);
        Tomcat.addServlet(context, "shop", "com.example.shop.ShopServlet").setLoadOnStartup(1);
        context.addServletMappingDecoded("/*", "shop");
        tomcat.start();
        System.out.println("READY to block");
        tomcat.getServer().await();
    }
}
