"""What runs in the user's own interpreter, which has LangGraph and may not have lgi.

So nothing here imports the rest of lgi, imports are relative, and the code keeps to Python 3.10 and LangGraph 0.6.
"""
