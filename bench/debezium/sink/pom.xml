<?xml version="1.0" encoding="UTF-8"?>
<!-- The jars of Debezium's JDBC sink, which ./dev fetches for the benchmarks. -->
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <groupId>syncline</groupId>
  <artifactId>debezium-sink</artifactId>
  <version>1</version>
  <properties>
    <debezium>3.5.0.Final</debezium>
  </properties>
  <dependencies>
    <dependency><groupId>io.debezium</groupId><artifactId>debezium-embedded</artifactId><version>${debezium}</version></dependency>
    <dependency><groupId>io.debezium</groupId><artifactId>debezium-connector-jdbc</artifactId><version>${debezium}</version></dependency>
  </dependencies>
</project>
