"""The collections of MongoDBSaver and MongoDBStore. The driver reads them, since their own constructors write."""
